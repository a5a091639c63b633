"""How long doctor takes, beside Python starting, which every job pays for anyway."""

import shutil
import sys

from harness import BUILD, figure, heading, installed, interleave, ratio, run, unmeasured

WITH_DOUBLES = (BUILD / "doubles/with-gpu", "--")


def main() -> None:
    heading("cprof doctor")
    doctor = (installed(), "doctor")
    seconds = interleave(
        {
            "here": lambda: run(*doctor).seconds,
            "doubles": lambda: run(*WITH_DOUBLES, *doctor).seconds,
            "python": lambda: run(sys.executable, "-c", "pass").seconds,
        }
    )
    if shutil.which("nvidia-smi"):
        figure("with this machine's GPU", seconds["here"], "s", at_most=2)
    else:
        figure("without a GPU", seconds["here"], "s", at_most=0.3)
        unmeasured("with a real GPU", "this machine has none")
    ratio("doctor / python -c pass", seconds["here"], seconds["python"])
    figure("with the doubles, which start no hardware", seconds["doubles"], "s")
    hung = run(*WITH_DOUBLES, *doctor, "--timeout=2", env={"DOUBLE_HANG": "cuInit"})
    figure("with a hung driver / its time-out", hung.seconds / 2, "x", at_most=1.2)


if __name__ == "__main__":
    main()
