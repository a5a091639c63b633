"""The shape of the shipped binaries, which lets them run on any Linux since glibc 2.17."""

import re
import subprocess

import pytest
from support.installing import runs
from support.product import BUILD, INSTALLER, ROOT

LIBC = re.compile(r"(libc|libm|libdl|librt|libpthread|ld-linux[\w-]*)\.so\.\d")


def readelf(path, *flags):
    return subprocess.check_output(["readelf", "--wide", *flags, path], text=True)


def needed(path):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", readelf(path, "--dynamic"))


@pytest.fixture
def binaries(installed):
    files = [path for path in installed.rglob("*") if path.is_file()]
    return [INSTALLER, *(path for path in files if path.read_bytes().startswith(b"\x7fELF"))]


def test_the_command_and_the_installer_are_static(installed):
    for path in (installed / "bin/cprof", INSTALLER):
        assert not needed(path)
        assert "INTERP" not in readelf(path, "--segments")


@pytest.mark.parametrize("name", ["lib/libcprof-agent.so", "libexec/cprof-gpu"])
def test_the_dynamic_parts_need_only_glibc_2_17(installed, name):
    path = installed / name
    assert needed(path)
    assert [library for library in needed(path) if not LIBC.fullmatch(library)] == []
    assert "PATH)" not in readelf(path, "--dynamic")
    versions = set(re.findall(r"Name: (GLIBC_\S+)", readelf(path, "--version-info")))
    assert max(tuple(map(int, version[6:].split("."))) for version in versions) <= (2, 17)


def test_binaries_are_stripped_and_name_no_build_folder(binaries):
    for path in binaries:
        assert not re.search(r"\.symtab|\.debug_", readelf(path, "--sections")), path
        assert bytes(ROOT) + b"/" not in path.read_bytes(), path


def test_no_binary_asks_for_an_executable_stack(binaries):
    for path in binaries:
        assert re.search(r"GNU_STACK.* RW ", readelf(path, "--segments")), path


def test_the_installer_is_small():
    assert INSTALLER.stat().st_size <= 15e6


def test_make_dynamic_links_the_lgpl_libraries_at_run_time():
    program = BUILD / "bin/cprof-dynamic"
    assert {"libc.so.6", "libseccomp.so.2"} <= set(needed(program))
    assert runs(program)
