"""How long install.run takes, beside tar unpacking the same files."""

import itertools

from harness import ROOT, figure, heading, interleave, ratio, run, scratch

INSTALLER = ROOT / "install.run"


def main() -> None:
    heading("Installing")
    run(INSTALLER, "--extract", "files")
    run("tar", "-czf", "files.tar.gz", "files")
    folders = (scratch() / str(number) for number in itertools.count())

    def untar() -> float:
        return run("tar", "-xzf", "files.tar.gz", f"--one-top-level={next(folders)}").seconds

    seconds = interleave({"ours": lambda: run(INSTALLER, f"--prefix={next(folders)}").seconds, "tar": untar})
    figure("install.run", INSTALLER.stat().st_size / 1e6, "MB", at_most=15)
    figure("installing", seconds["ours"], "s", at_most=1)
    ratio("installing / tar -xz, which does not sync", seconds["ours"], seconds["tar"])


if __name__ == "__main__":
    main()
