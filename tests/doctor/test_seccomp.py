"""--seccomp-profile and --patch-seccomp."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.doctor import DOUBLES, PODMAN_PROFILE, diagnose
from support.product import ROOT

DOCKER_PROFILE = ROOT.parent / "shared/seccomp/docker-default.json"
DEFAULTS = [Path(PODMAN_PROFILE), *([DOCKER_PROFILE] if DOCKER_PROFILE.exists() else [])]
PERF = "perf_event_open"


def save(cprof, profile, name="profile.json"):
    path = cprof.folder / name
    path.write_bytes(profile if isinstance(profile, bytes) else json.dumps(profile, indent=2).encode())
    return path


def denying(**rule):
    return {
        "defaultAction": "SCMP_ACT_ALLOW",
        "syscalls": [{"names": [PERF], "action": "SCMP_ACT_ERRNO", **rule}],
    }


def patch(cprof, path):
    done = cprof.run("doctor", "--patch-seccomp", path)
    return json.loads(done.stdout), done.stderr


def perf_under(cprof, profile):
    return diagnose(cprof, "--seccomp-profile", save(cprof, profile)).probes["perf-events"]


def without_perf(profile):
    rules = [
        {**rule, "names": [name for name in rule["names"] if name != PERF]} for rule in profile["syscalls"]
    ]
    return {**profile, "syscalls": [rule for rule in rules if rule["names"]]}


@pytest.mark.parametrize("path", DEFAULTS, ids=lambda path: path.name)
def test_a_default_profile_lacks_only_perf(cprof, needs_perf, path):
    before = diagnose(cprof, "--seccomp-profile", path).modes
    assert (before["cpu-sampling"], before["context-switches"], before["python-stacks"]) == (
        "timer",
        "schedstat",
        "on",
    )
    patched, said = patch(cprof, path)
    assert said == f"cprof: allowed {PERF}\n"
    assert patched["syscalls"][-1] == {"names": [PERF], "action": "SCMP_ACT_ALLOW"}
    assert without_perf(patched) == without_perf(json.loads(path.read_text()))
    assert diagnose(cprof, "--seccomp-profile", save(cprof, patched)).modes == {
        **before,
        "context-switches": "perf",
    }
    again, said = patch(cprof, save(cprof, patched))
    assert again == patched and "already allows" in said


@pytest.mark.parametrize(
    "condition, in_force",
    [
        ({"includes": {"caps": ["CAP_SYS_ADMIN"]}}, False),
        ({"includes": {"caps": ["CAP_CHOWN"]}}, True),
        ({"includes": {"caps": ["CAP_CHOWN", "CAP_PERFMON"]}}, False),
        ({"excludes": {"caps": ["CAP_PERFMON"]}}, True),
        ({"excludes": {"caps": ["CAP_PERFMON", "CAP_KILL"]}}, False),
        ({"includes": {"arches": ["s390x"]}}, False),
        ({"includes": {"arches": ["amd64", "arm64"], "minKernel": "3.9"}}, True),
        ({"excludes": {"arches": ["amd64", "arm64"]}}, False),
        ({"includes": {"minKernel": "100.0"}}, False),
        ({"includes": {}, "excludes": None, "args": None}, True),
        ({"args": [{"index": 4, "value": 0, "op": "SCMP_CMP_EQ"}]}, True),
        ({"args": [{"index": 4, "value": 64, "valueTwo": 64, "op": "SCMP_CMP_MASKED_EQ"}]}, False),
        ({"args": [{"index": 4, "value": value, "op": "SCMP_CMP_EQ"} for value in (9, 0)]}, True),
    ],
)
def test_conditional_rules(cprof, needs_perf, condition, in_force):
    assert perf_under(cprof, denying(**condition))["status"] == ("blocked" if in_force else "ok")
    assert patch(cprof, save(cprof, denying(**condition)))[1].startswith("cprof: allowed") == (
        in_force or bool(condition.get("args"))
    )


def test_other_spellings(cprof):
    text = json.dumps(denying(), indent=2)
    old_rule = {"name": PERF, "action": "SCMP_ACT_ERRNO"}
    for profile in (
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        {"ociVersion": "1.0.2", "linux": {"seccomp": denying()}},
        {"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [old_rule]},
        denying(names=["no_such_call", PERF]),
    ):
        assert "seccomp refuses perf_event_open (EPERM)" in perf_under(cprof, profile)["evidence"]
        assert PERF not in json.dumps(patch(cprof, save(cprof, profile))[0])
    assert "(ENOSYS)" in perf_under(cprof, denying(errno="ENOSYS"))["evidence"]


def test_a_misspelt_name_is_pointed_out(cprof):
    path = save(cprof, denying(names=["Ptrace", "ptrace ", "riscv_hwprobe"]))
    found = diagnose(cprof, "--seccomp-profile", path)
    found.expect("seccomp-names", "limited", "like 'Ptrace', 'ptrace ', and")


def test_patching_keeps_large_numbers_and_unknown_fields(cprof):
    rule = {"names": ["ioctl"], "comment": 'a "7" \\', "action": "SCMP_ACT_ERRNO"}
    rule["args"] = [{"index": 1, "value": 2**64 - 1, "valueTwo": 2**53 + 1, "op": "SCMP_CMP_MASKED_EQ"}]
    profile = {**denying(), "flags": ["SECCOMP_FILTER_FLAG_LOG"]}
    profile["syscalls"].append(rule)
    assert patch(cprof, save(cprof, profile))[0] == {**profile, "syscalls": [rule]}


@pytest.mark.parametrize("action", ["SCMP_ACT_ERRNO", "SCMP_ACT_KILL"])
def test_a_profile_that_allows_nothing_can_be_patched_to_work(cprof, needs_perf, action):
    path = save(cprof, {"defaultAction": action})
    assert "cannot run under" in cprof.run("doctor", "--seccomp-profile", path, status=1).stderr
    patched = save(cprof, patch(cprof, path)[0], "patched.json")
    assert diagnose(cprof, "--seccomp-profile", patched).modes == diagnose(cprof).modes


def test_the_patch_covers_what_profile_calls(cprof):
    def calls(*command):
        log = cprof.folder / "calls"
        with_gpu = DOUBLES / "with-gpu", ROOT / "tests/data/recordings/streams-13.0.rec", "--"
        subprocess.run([*with_gpu, "strace", "-f", f"-o{log}", *command], cwd=cprof.folder, check=True)
        return set(re.findall(r"^\d+ +(\w+)\(", log.read_text(), re.M))

    (rule,) = patch(cprof, save(cprof, {"defaultAction": "SCMP_ACT_KILL"}))[0]["syscalls"]
    for job in [DOUBLES / "replay"], [sys.executable, ROOT / "tests/programs/split.py", "sleep", "0.2"]:
        ours = calls(cprof.program, "profile", "--force", "-o", "new/run", *job) - calls(*job)
        assert "timer_create" in ours and ours - set(rule["names"]) == set()


@pytest.mark.parametrize(
    "profile, message",
    [
        (
            b'{\r\n  "defaultAction": "SCMP_ACT_ALLOW",\r\n  "syscalls": [1,, 2]\r\n}',
            "line 3, column 18: not valid JSON",
        ),
        (b'\xef\xbb\xbf{"\xc3\xa9": oops}', "line 1, column 7"),
        (b'{"defaultAction": "SCMP_ACT_ALLOW"}\n}', "line 2, column 1"),
        (b'{"syscalls": [\n', "ends too soon"),
        (b'{"defaultAction": "SCMP_ACT_ALLOW",\n}\n', "line 1, column 35: JSON allows no comma"),
        (b'{"syscalls": [{},\r\n ]}', "line 1, column 17: JSON allows no comma"),
        (b"", "line 1, column 1"),
        ('{"defaultAction": "SCMP_ACT_ALLOW"}'.encode("utf-16"), "iconv -f UTF-16"),
        (b'{"defaultAction": "SCMP_ACT_LOG", "syscalls": [], "Syscalls": []}', '"Syscalls" twice'),
        (denying(name="ptrace"), 'both "name" and "names"'),
        ([], "is not a seccomp profile"),
        ({"defaultAction": "ALLOW"}, '"defaultAction" is "ALLOW"'),
        ({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": {}}, '"syscalls" must be a list'),
        (denying(names=PERF), 'rule 1 of "syscalls": "names" must be a list of strings'),
        (denying(errnoRet="1"), '"errnoRet" must be a whole number'),
        (denying(args=[{"index": 6, "op": "SCMP_CMP_EQ"}]), '"index" must be a whole number from 0 to 5'),
        (denying(args=[{"index": 0}]), '"op" is missing'),
    ],
)
def test_a_broken_profile(cprof, profile, message):
    for flag in "--seccomp-profile", "--patch-seccomp":
        done = cprof.run("doctor", flag, save(cprof, profile), status=1)
        assert message in done.stderr and "profile.json" in done.stderr and done.stdout == ""


def test_a_missing_profile(cprof):
    assert (
        "cannot read nothing.json: No such file"
        in cprof.run("doctor", "--patch-seccomp=nothing.json", status=1).stderr
    )
