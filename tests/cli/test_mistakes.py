"""A mistyped command or option is answered with the right one."""

import pytest
from support.installing import install
from support.synthetic import MS, Synthetic


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["docter"], "did you mean 'doctor'?"),
        (["dcotor", "--json"], "did you mean 'doctor'?"),
        (["Doctor"], "did you mean 'doctor'?"),
        (["version"], "did you mean '--version'?"),
        (["help", "docter"], "did you mean 'doctor'?"),
        (["python", "train.py"], "say 'cprof profile python ...'"),
        (["run.cprof"], "say 'cprof stats run.cprof'"),
        (["-o", "run"], "a command must come before -o"),
        (["--generate", "fish"], "takes man, bash or zsh"),
        (["doctor", "--jsno"], "did you mean --json?"),
        (["doctor", "-json"], "did you mean --json?"),
        (["doctor", "-all"], "did you mean --all?"),
        (["doctor", "--seccomp_profile=x"], "did you mean --seccomp-profile?"),
        (["doctor", "--req", "nvtx"], "did you mean --require?"),
        (["doctor", "--mode", "cpu_sampling=off"], "did you mean 'cpu-sampling'?"),
        (["stats", "-r", "proceses", "run.cprof"], "did you mean 'processes'?"),
        (["doctor", "--banana"], "doctor has no option --banana; see"),
        (["doctor", "--" + "x" * 5000], "doctor has no option --xxx"),
    ],
)
def test_the_command(cprof, arguments, advice):
    done = cprof.run(*arguments, status=2)
    assert advice in done.stderr
    assert done.stdout == ""


def test_a_filter(cprof):
    report = Synthetic(MS).write(cprof)
    assert (
        "did you mean 'startup'?" in cprof.run("stats", "--filter=start-up=on", report.path, status=2).stderr
    )


def test_a_report_in_a_pipe(cprof):
    assert "is a pipe" in cprof.run("stats", "/dev/stdin", input="", status=1).stderr


def test_the_installer():
    assert "did you mean --prefix?" in install("--prefx=/nowhere", status=2)


def test_help_takes_a_command(cprof):
    assert cprof.run("help", "doctor").stdout == cprof.run("doctor", "--help").stdout


def test_a_report_named_as_it_was_with_o(cprof):
    Synthetic(MS).write(cprof, name="run")
    assert "did you mean run.cprof?" in cprof.run("stats", "run", status=1).stderr


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["-qf"], "as in -q -f"),
        (["-fo", "run"], "as in -f -o"),
        (["-o", "/dev/null"], "must be a file"),
        (["-o", "-"], "must be a file"),
    ],
)
def test_profile_options(cprof, options, advice):
    assert advice in cprof.run("profile", *options, "true", status=125).stderr
