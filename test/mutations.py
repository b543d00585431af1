"""Seeded ways to spoil a file: its bytes, its words, its structure, or one of its parts."""

import io
import json
import re
import struct
import zipfile
import zlib

import msgpack
import yaml
from PIL import Image

_ALIASES = "[&a0 [x, x], " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(40)) + "]"
_NUMERALS = "0 -1 1e308 -1e308 1e-320 1e999 nan NaN Infinity .inf 0,5 1_0 0x1F 010 4294967296 ٣ ²"
_SYNTAX = "NO on null ~ true [] {} [[]] *a &a !!binary !!set << ? - --- ... % | > # ' \" \\ ; , ."
WORDS = [
    *_NUMERALS.split(),
    *_SYNTAX.split(),
    *["", " ", "\t", "\0", "\r", "\n", "\ufeff", "\u2028", "ß", "É", "🙂", "~nobody_", _ALIASES],
    *['"\\ud800"', '"\\u0000"', "&a [*a]", "{[a]: b}", "? {a: b}\n: c", "2027-13-45", "!!bool x"],
    *["9" * 400, "9" * 5000, "x" * 300, " " * 9000, "[" * 400 + "]" * 400],
    *["[" * 100_000, '{"a":' * 50_000, "- " * 50_000],
]
VALUES = [
    *[None, True, False, 0, -1, 2, 10**9, 2**63 - 1, 0.5, 1e308, -1e308, 1e-320, 4.9],
    *[float("nan"), float("inf"), "", "A", "NO", "..", "\0", "x" * 300, "~nobody_", "0,5", "É"],
    *[[], {}, [[]], [None], [0, 0, 0], [0, 0, 0, 0], {"a": {}}, {"1": 1}, [1e308] * 4],
]
_NUMBERS = [b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\0\0\0\0\0\1\0\0", b"\x7f\xff\xff\xff"]
_WORD = re.compile(rb'"[^"\n]*"|[\w.+-]+')


def raw(rng, data):
    """Flip a bit, cut, drop or repeat a stretch, or overwrite what may be a length."""
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        end, number = at + rng.choice([1, 4, 40, 400]), rng.choice(_NUMBERS)
        flipped = bytes(each ^ 1 << rng.randrange(8) for each in data[at : at + 1])
        data = data[:at] + rng.choice(
            [
                *[flipped + data[at + 1 :]] * 3,
                b"",
                data[end:],
                data[at:end] + data[at:],
                number + data[at + len(number) :],
            ]
        )
    return data


def text(rng, data):
    """Swap a word for an awkward one or for another of the file's."""
    if rng.random() < 0.25:
        return raw(rng, data)
    for _ in range(rng.choice([1, 1, 2])):
        if words := list(_WORD.finditer(data[:5000])):
            old, odd = rng.choice(words), rng.choice(WORDS).encode()
            new = rng.choice([odd, odd, odd, old[0] + odd, rng.choice(words)[0]])
            data = data[: old.start()] + new + data[old.end() :]
    return data


def _changed(rng, tree):
    if not (isinstance(tree, dict | list) and tree) or rng.random() < 0.03:
        return rng.choice(VALUES)
    tree, draw = tree.copy(), rng.random()
    key = rng.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if draw < 0.08:
        del tree[key]
    elif draw < 0.14 and isinstance(tree, list):
        tree += [tree[key]] * rng.choice([1, 1, 30])
    elif draw < 0.14:
        tree |= {f"{key}_{n}": tree[key] for n in range(rng.choice([1, 1, 600]))}
    else:
        tree[key] = _changed(rng, tree[key])
    return tree


def _structured(load, dump, otherwise=text):
    def mutate(rng, data):
        return otherwise(rng, data) if rng.random() < 0.5 else dump(_changed(rng, load(data)))

    return mutate


as_json = _structured(json.loads, lambda tree: json.dumps(tree).encode())
as_yaml = _structured(
    lambda data: yaml.load(data, yaml.CSafeLoader),
    lambda tree: yaml.dump(tree, Dumper=yaml.CSafeDumper).encode(),
)
as_msgpack = _structured(msgpack.unpackb, msgpack.packb, raw)


def as_lines(rng, data):
    lines = data.splitlines()
    lines[at] = as_json(rng, lines[(at := rng.randrange(len(lines)))])
    return b"\n".join(lines)


def png(mode, size):
    Image.new(mode, size).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def claiming(image, width, height):
    """A PNG whose header gives another size, under a checksum that is right."""
    header = b"IHDR" + struct.pack(">II", width, height) + image[24:29]
    return image[:12] + header + struct.pack(">I", zlib.crc32(header)) + image[33:]


def as_image(rng, data):
    if (draw := rng.random()) < 0.6:
        return raw(rng, data)
    if draw < 0.8:
        return claiming(png("RGB", (4, 4)), *rng.choices([0, 1, 13_000, 30_000, 2**31 - 1], k=2))
    return png(rng.choice(["1", "L", "LA", "P", "I;16", "RGBA"]), rng.choices([1, 2, 64, 900], k=2))


def as_part(rng, name, data):
    kinds = {"json": as_json, "png": as_image, "zip": as_zip, "npy": text}
    return kinds[name.rpartition(".")[2]](rng, data)


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return file.getvalue()


def as_zip(rng, data):
    """Spoil the archive, or one part under a checksum that is right."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    if rng.random() < 0.4:
        return raw(rng, zipped(parts))
    name = rng.choice(list(parts))
    return zipped(parts | {name: as_part(rng, name, parts[name])})
