"""cprof under a real one-node Slurm."""

import os
import shutil
import subprocess

import pytest
from support.product import PROGRAMS, ROOT, Report, conda_env

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.getuid() != 0, reason="Slurm's daemons need root"),
]

FAMILIAR_LINE = (
    "srun cprof profile --sample=none --cpuctxsw=none --nic-metrics=true --gpu-metrics-device=0 "
    "--trace=cuda,nvtx,cudnn --output=logs/run%h torchrun train.py"
)


@pytest.fixture
def slurm(cprof, tmp_path_factory):
    def run(script):
        done = subprocess.run(
            [ROOT / "tests/cluster/one-node.sh", tmp_path_factory.mktemp("slurm"), "bash", "-ec", script],
            cwd=cprof.folder,
            env={
                **os.environ,
                "PATH": f"{cprof.program.parent}:{conda_env('torch')}/bin:{os.environ['PATH']}",
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


def test_the_familiar_line(cprof, slurm):
    shutil.copy(ROOT / "examples/train.py", cprof.folder)
    assert "step  60" in slurm(FAMILIAR_LINE).stdout
    report = Report(cprof, cprof.folder / "logs/runnode1.cprof")
    assert report.by_name("ops")["aten::conv2d"]["count"] == 3 * 60
    assert report.decisions("cpu-sampling")[0]["mode"] == "off"


def test_tasks_on_one_host_write_a_file_each_and_read_as_one_run(cprof, slurm):
    slurm(f"srun --ntasks=3 cprof profile -o logs/run%h {PROGRAMS}/split cpu 0.2")
    names = sorted(path.name for path in (cprof.folder / "logs").iterdir())
    assert names == [f"runnode1.rank{rank}.cprof" for rank in range(3)]
    ranks = Report(cprof, cprof.folder / "logs").table("ranks")
    assert sorted(row["rank"] for row in ranks) == [0, 1, 2]


def test_scancel_signals_the_job_once_and_leaves_a_whole_report(cprof, slurm):
    (cprof.folder / "job.py").write_text(
        "import pathlib, signal, time\n"
        "signal.signal(signal.SIGTERM, lambda *_: open('signals', 'a').write('TERM '))\n"
        "pathlib.Path('up').touch()\n"
        "signal.pause()\n"
        "time.sleep(1)\n"
    )
    slurm("""
        job=$(sbatch --parsable --wrap 'srun cprof profile -o run python job.py')
        until [ -e up ]; do sleep 0.1; done
        scancel $job
        while [ -n "$(squeue --noheader)" ]; do sleep 0.1; done
    """)
    assert (cprof.folder / "signals").read_text() == "TERM "
    report = Report(cprof, cprof.folder / "run.cprof")
    assert report.table("losses") == []
    assert [row["exit"] for row in report.table("processes")] == [0]
