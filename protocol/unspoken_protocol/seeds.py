"""Derives each role's key from the run's seed, and each replica's stream from a key, one-way."""

import hashlib
import hmac

import numpy as np

from unspoken_runtime.arrays import Streams


def derive_key(parent: int | str, label: str) -> str:
    """Return a key from which neither the parent nor its other keys can be worked out."""
    return hmac.new(str(parent).encode(), label.encode(), "sha256").hexdigest()


def seed_streams(key: str, first_replica: int, replicas: int) -> Streams:
    """Return generator states `[replica, 4]`. A row depends on its replica's number alone."""
    numbers = range(first_replica, first_replica + replicas)
    rows = b"".join(hashlib.sha256(f"{key}/{number}".encode()).digest() for number in numbers)
    return np.frombuffer(rows, "<u8").astype(np.uint64).reshape(replicas, 4)
