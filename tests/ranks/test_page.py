from support.browser import Viewer, chromium
from support.exporting import rank_run, save_ranks
from support.synthetic import MS


def test_one_page_holds_every_rank(cprof):
    ranks = [rank_run(r, 4, late=[2], host=f"node{r // 2}", clock_error=r // 2 * 40 * MS) for r in range(4)]
    done = cprof.run("view", save_ranks(cprof, ranks))
    assert "the wall clock of node1 was 40.0 ms ahead" in done.stderr
    with chromium() as browser:
        viewer = Viewer(browser, (cprof.folder / "logs.html").as_uri())
        assert "Rank 2 on node1 is late" in viewer.text()
        assert "clocks within 6.00 ms" in viewer.text("body")
        assert viewer.problems == []
