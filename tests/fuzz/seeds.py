"""Writes the inputs that each fuzz target starts from: seeds.py FOLDER"""

import json
import sys
from pathlib import Path


def seccomp():
    comparison = {"index": 1, "value": 2**64 - 1, "valueTwo": 3, "op": "SCMP_CMP_MASKED_EQ"}
    rules = [
        {"names": ["read", "perf_event_open"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38, "errno": "ENOSYS"},
        {"name": "memfd_create", "action": "SCMP_ACT_KILL", "comment": 'a "7" \\ é'},
        {"names": ["clone", "timer_create"], "action": "SCMP_ACT_ALLOW", "args": [comparison]},
        {
            "names": ["process_vm_readv"],
            "action": "SCMP_ACT_TRAP",
            "includes": {"minKernel": "4.8", "arches": ["amd64", "arm64"], "caps": ["CAP_CHOWN"]},
            "excludes": {"caps": ["CAP_SYS_ADMIN"]},
        },
    ]
    for default in "SCMP_ACT_ALLOW", "SCMP_ACT_ERRNO":
        profile = {"defaultAction": default, "defaultErrnoRet": 1, "syscalls": rules}
        yield json.dumps(profile).encode()
        yield (
            b"\xef\xbb\xbf" + json.dumps({"linux": {"seccomp": profile}}, separators=(",\r\n", ":")).encode()
        )


def main():
    for target in (seccomp,):
        folder = Path(sys.argv[1], target.__name__)
        folder.mkdir(parents=True)
        for number, seed in enumerate(target()):
            (folder / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
