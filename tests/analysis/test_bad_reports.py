"""A report that is cut, damaged, newer or made to explode gives all that is intact, and says what is not."""

import gzip
import json
import random
import resource
import tarfile

import pytest
from support import rawreport as raw
from support.synthetic import MS, Synthetic

BLOCKS = 4


@pytest.fixture
def sound(cprof):
    """A report's bytes and its members. Block N holds the one range named N."""
    run = Synthetic()
    for number in range(1, BLOCKS + 1):
        run.range(str(number), number * MS, MS)
        run.flush()
    path = run.write(cprof).path
    with tarfile.open(path) as tar:
        return path.read_bytes(), tar.getmembers()


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def stats(cprof, content, *flags, status=0):
    (cprof.folder / "bad.cprof").write_bytes(content)
    return cprof.run("stats", *flags, "bad.cprof", status=status, preexec_fn=cap)


def read(cprof, content):
    """The names of its ranges, and what it says was lost."""
    tables = json.loads(stats(cprof, content, "--format=json", "--report=ranges,losses").stdout)
    return sorted(row["name"] for row in tables["ranges"]), " ".join(
        row["reason"] for row in tables["losses"]
    )


def test_tar_lists_it(sound):
    assert [member.name for member in sound[1]] == [
        "manifest.json",
        *(f"block-00000{n}" for n in "1234"),
        "end",
    ]


def test_cut_anywhere(cprof, sound):
    content, (manifest, *blocks, end) = sound
    edges = [at + off for m in sound[1] for at in (m.offset, m.offset_data + m.size) for off in (-1, 0, 1)]
    for length in {*random.Random(1).sample(range(len(content)), 40), *edges} - {-1}:
        if length < manifest.offset_data + manifest.size:
            assert "not a cprof report" in stats(cprof, content[:length], status=1).stderr
            continue
        names, lost = read(cprof, content[:length])
        assert names == [str(n) for n, m in enumerate(blocks, 1) if m.offset_data + m.size <= length], length
        assert ("no end mark" in lost) == (length < end.offset_data), length


@pytest.mark.parametrize("number", range(1, BLOCKS + 1))
@pytest.mark.parametrize("where", ["header", "magic", "time", "content", "zeros"])
def test_a_damaged_block_costs_only_itself(cprof, sound, number, where):
    content, member = bytearray(sound[0]), sound[1][number]
    if where == "zeros":
        content[member.offset : member.offset_data + member.size] = bytes(512 + member.size)
    else:
        offsets = {"header": -380, "magic": 0, "time": 9, "content": member.size - 5}
        content[member.offset_data + offsets[where]] ^= 0x10
    names, lost = read(cprof, content)
    assert names == [str(n) for n in range(1, BLOCKS + 1) if n != number]
    assert "skipped" in lost and "no end mark" not in lost


@pytest.mark.parametrize("offset", [3, 512])
def test_a_damaged_manifest_costs_no_events(cprof, sound, offset):
    content = bytearray(sound[0])
    content[offset] ^= 0x10
    names, lost = read(cprof, content)
    assert names == list("1234") and "manifest is damaged" in lost
    assert "Wall     1.00 s" in stats(cprof, content).stdout


def test_gzipped(cprof, sound):
    packed = gzip.compress(sound[0])
    assert read(cprof, packed) == (list("1234"), "")
    assert "gzipped more than once" in stats(cprof, gzip.compress(packed), status=1).stderr


def test_a_newer_report_opens_and_names_what_was_skipped(cprof):
    strings = raw.table("strings", id=[1], text=["known"])
    ranges = raw.table("ranges", start=[5], duration=[7], name=[1], colour=[3])
    content = raw.archive(
        raw.block(strings, raw.table("quanta", spin=[1]), ranges), ("index", b"?"), format_version=2
    )
    names, lost = read(cprof, content)
    assert names == ["known"]
    for part in "table 'quanta'", "column 'ranges.colour'", "member 'index'", "a newer cprof wrote it":
        assert part in lost


@pytest.mark.parametrize(
    "content, message",
    [
        (b"", "is empty"),
        (b"not a report\n" * 99, "is not a cprof report"),
        (bytes(1 << 20), "is not a cprof report"),
        (gzip.compress(b'{"traceEvents": []}'), "is not a cprof report"),
        (raw.archive(format="other"), "is not a cprof report"),
        (
            raw.archive(deep="DEEP" * 5000).replace(
                b'"' + b"DEEP" * 5000 + b'"', b"[" * 10001 + b"]" * 10001
            ),
            "damaged",
        ),
    ],
    ids=["empty", "text", "zeros", "json", "other tar", "deep manifest"],
)
def test_what_is_no_report(cprof, content, message):
    assert message in stats(cprof, content, status=1).stderr


def test_a_missing_file(cprof):
    assert "No such file" in cprof.run("stats", "absent.cprof", status=1).stderr


def many_rows(name, rows=1 << 22):
    return raw.counted(name.encode()) + raw.varint(rows) + raw.varint(0)


def test_limits_on_unpacking(cprof):
    assert "more than 256 MiB" in read(cprof, raw.archive(raw.block(zeros=300 << 20)))[1]
    assert "limits" in read(cprof, raw.archive(raw.block(many_rows("kernels"), zeros=1 << 22)))[1]
    assert "500 times its size" in read(cprof, raw.archive(*[raw.block(zeros=100 << 20)] * 200))[1]


def test_limits_on_names_depth_and_ids(cprof):
    depth = 5000
    block = raw.block(
        raw.table("strings", id=[1], text=["x" * 100_000]),
        raw.table("ranges", start=[1], name=[1], thread=[2**32 - 1]),
        raw.table("frames", id=[1, 2**32 - 1], name=[1, 1]),
        raw.table("stacks", id=list(range(1, depth + 1)), parent=[1, *range(1, depth)], frame=[1] * depth),
        raw.table("samples", duration=[5], stack=[depth], use=[1]),
    )
    names, lost = read(cprof, raw.archive(block))
    assert names == ["x" * 65536] and "over 4096 frames deep" in lost
    assert "xxx..." in stats(cprof, raw.archive(block)).stdout
