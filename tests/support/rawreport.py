"""The report format written from docs/format.md alone, for reports that cprof itself would never write."""

import io
import json
import struct
import tarfile
import zlib

PLAIN, DELTA, TEXT = range(3)


def varint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def counted(data):
    return varint(len(data)) + data


def column(name, values, coding=PLAIN):
    if values and isinstance(values[0], str):
        return counted(name.encode()) + varint(TEXT) + counted(b"".join(counted(v.encode()) for v in values))
    numbers = [b - a for a, b in zip([0, *values], values)] if coding == DELTA else values
    data = b"".join(varint(2 * n if n >= 0 else -2 * n - 1) for n in numbers)
    return counted(name.encode()) + varint(coding) + counted(data)


def table(table_name, **columns):
    rows = len(next(iter(columns.values())))
    body = b"".join(
        column(key, values, DELTA if key == "start" else PLAIN) for key, values in columns.items()
    )
    return counted(table_name.encode()) + varint(rows) + varint(len(columns)) + body


def zstd(data, zeros=0):
    """A frame of stored blocks, and then of runs that unpack to as many zeros."""
    most = 128 << 10
    parts = [(0, len(data[at : at + most]), data[at : at + most]) for at in range(0, len(data), most)]
    parts += [(1, min(most, zeros - at), b"\0") for at in range(0, zeros, most)]
    blocks = (
        (size << 3 | kind << 1 | (number == len(parts))).to_bytes(3, "little") + content
        for number, (kind, size, content) in enumerate(parts, 1)
    )
    return b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(blocks)


def block(*tables, zeros=0):
    data = b"".join(tables)
    rest = struct.pack("<qqQ", 0, 0, len(data) + zeros) + zstd(data, zeros)
    return b"CPB1" + struct.pack("<I", zlib.crc32(rest)) + rest


def archive(*members, **manifest):
    """Each member is a block, or a pair of a name and its content."""
    fields = {"format": "cprof", "format_version": 1, "command": "raw", "start_ns": "0", **manifest}
    named = [m if isinstance(m, tuple) else (f"block-{n:06}", m) for n, m in enumerate(members, 1)]
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in [("manifest.json", json.dumps(fields).encode()), *named, ("end", b"")]:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return out.getvalue()
