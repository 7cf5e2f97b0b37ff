"""Damages bytes, and the values inside documents and archives."""

import io
import math
from contextlib import suppress

import numpy as np

ODD_VALUES = [
    *(0, 1, -1, 2, 3, 127, 128, 65_536, 2**31, 2**63 - 1, -(2**63), 10**12),
    *(0.0, 0.5, -0.5, 1.0, 1e-320, 1e308, -1e308, math.inf, -math.inf, math.nan),
    *(True, False, "", " ", "x", "\0", "é\n\u202e", "x" * 5000, ".", ":", "a.py:B", "default"),
    *([], [[]], [0], [1, 0], [0, 2**40], [[0.5]], [[0.5], []], ["x"], [{}], {}, {"x": 1}),
]
"""Both TOML and JSON can hold all of these."""


def damaged_bytes(luck, data):
    data = bytearray(data)
    for _ in range(luck.choice([1, 1, 2, 8])):
        # An archive keeps its structure at both ends.
        at = luck.choice([luck.randrange(len(data) + 1), luck.randrange(200), -luck.randrange(400)])
        at %= len(data) + 1
        span = luck.choice([1, 1, 2, 4, 50])
        match luck.randrange(6):
            case 0:
                data[at : at + span] = luck.randbytes(span)
            case 1:
                data[at : at + span] = bytes([luck.choice(b"\0\x7f\x80\xff9")]) * span
            case 2:
                del data[at : at + span]
            case 3:
                data[at:at] = data[at : at + span] * luck.choice([1, 1, 3000])
            case 4:
                data[at : at + 1] = bytes(b ^ 1 << luck.randrange(8) for b in data[at : at + 1])
            case 5:
                del data[at:]
    return bytes(data)


def damaged_value(luck, value, extras=()):
    """Return a copy of nested lists and dicts with one part replaced, dropped or repeated."""
    if not isinstance(value, list | dict) or not value or luck.random() < 0.1:
        if isinstance(value, bytes) and luck.random() < 0.7:
            return damaged_bytes(luck, value)
        if type(value) in (int, float) and luck.random() < 0.3:
            return luck.choice([value + 1, value - 1, -value, value * 1000])
        return luck.choice([*ODD_VALUES, *extras])
    copy = value.copy()
    key = luck.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (chance := luck.random()) < 0.1:
        del copy[key]
    elif chance < 0.15 and isinstance(value, list):
        copy.append(value[key])
    else:
        copy[key] = damaged_value(luck, value[key], extras)
    return copy


def damaged_document(luck, data, loads, dumps, extras=()):
    """Mostly a well-formed document with wrong values, since a parser stops the others."""
    if luck.random() < 0.75:
        value = loads(data)
        for _ in range(luck.choice([1, 1, 2])):
            value = damaged_value(luck, value, extras)
        with suppress(TypeError, AttributeError, OverflowError):  # The format cannot hold it.
            text = dumps(value)
            return text.encode() if isinstance(text, str) else text
    return damaged_bytes(luck, data)


def damaged_archive(luck, data):
    """Damaged bytes, or else a sound archive with one array missing, retyped or cut down."""
    if luck.random() < 0.5:
        return damaged_bytes(luck, data)
    arrays = dict(np.load(io.BytesIO(data)))
    name = luck.choice(list(arrays))
    old = arrays.pop(name)
    smaller = [old[:0], old[:1], old[..., 1:]] if old.ndim else []
    others = [None, np.array("x"), np.array(0.5), old[None], np.zeros(old.shape, "f2"), *smaller]
    if (new := luck.choice(others)) is not None:
        arrays[name] = new
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()
