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


def damaged_bytes(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        # An archive keeps its structure at both ends.
        at = rng.choice([rng.randrange(len(data) + 1), rng.randrange(200), -rng.randrange(400)])
        at %= len(data) + 1
        span = rng.choice([1, 1, 2, 4, 50])
        match rng.randrange(6):
            case 0:
                data[at : at + span] = rng.randbytes(span)
            case 1:
                data[at : at + span] = bytes([rng.choice(b"\0\x7f\x80\xff9")]) * span
            case 2:
                del data[at : at + span]
            case 3:
                data[at:at] = data[at : at + span] * rng.choice([1, 1, 3000])
            case 4:
                data[at : at + 1] = bytes(b ^ 1 << rng.randrange(8) for b in data[at : at + 1])
            case 5:
                del data[at:]
    return bytes(data)


def damaged_value(rng, value, extras=()):
    """Return a copy of nested lists and dicts with one part replaced, dropped or repeated."""
    if not isinstance(value, list | dict) or not value or rng.random() < 0.1:
        if isinstance(value, bytes) and rng.random() < 0.7:
            return damaged_bytes(rng, value)
        if type(value) in (int, float) and rng.random() < 0.3:
            return rng.choice([value + 1, value - 1, -value, value * 1000])
        return rng.choice([*ODD_VALUES, *extras])
    copy = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (chance := rng.random()) < 0.1:
        del copy[key]
    elif chance < 0.15 and isinstance(value, list):
        copy.append(value[key])
    else:
        copy[key] = damaged_value(rng, value[key], extras)
    return copy


def damaged_document(rng, data, loads, dumps, extras=()):
    """Mostly a well-formed document with wrong values, since a parser stops the others."""
    if rng.random() < 0.75:
        value = loads(data)
        for _ in range(rng.choice([1, 1, 2])):
            value = damaged_value(rng, value, extras)
        with suppress(TypeError, AttributeError, OverflowError):  # The format cannot hold it.
            text = dumps(value)
            return text.encode() if isinstance(text, str) else text
    return damaged_bytes(rng, data)


def damaged_archive(rng, data):
    """Damaged bytes, or else a sound archive with one array missing, retyped or cut down."""
    if rng.random() < 0.5:
        return damaged_bytes(rng, data)
    arrays = dict(np.load(io.BytesIO(data)))
    name = rng.choice(list(arrays))
    old = arrays.pop(name)
    smaller = [old[:0], old[:1], old[..., 1:]] if old.ndim else []
    others = [None, np.array("x"), np.array(0.5), old[None], np.zeros(old.shape, "f2"), *smaller]
    if (new := rng.choice(others)) is not None:
        arrays[name] = new
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()
