"""Philox4x32-10 (Salmon et al., 2011), with the counters that qflint gives it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]
LOW = np.uint64(0xFFFFFFFF)
HALF = np.uint64(32)


class Stream(IntEnum):
    WEIGHTS = 0
    SAMPLING = 2
    HINDSIGHT = 3
    ENVIRONMENT = 4
    ACTIONS = 6
    NEXT_ACTIONS = 7
    SHUFFLES = 9
    ENSEMBLE = 10
    ONLINE_NOISE = 11
    TARGET_NOISE = 12
    CHOICES = 14


def random_bits(seed: int, stream: Stream, draw: int, count: int) -> tuple[Words, Words, Words]:
    """The words x, y and z of the first `count` elements of a draw."""
    x = np.arange(count, dtype=np.uint64)
    y, z, w = (np.full_like(x, word) for word in (stream, draw & 0xFFFFFFFF, draw >> 32))
    for step in range(10):
        key0 = np.uint64((seed + step * 0x9E3779B9) & 0xFFFFFFFF)
        key1 = np.uint64(((seed >> 32) + step * 0xBB67AE85) & 0xFFFFFFFF)
        a, b = x * np.uint64(0xD2511F53), z * np.uint64(0xCD9E8D57)
        x, y, z, w = (b >> HALF) ^ y ^ key0, b & LOW, (a >> HALF) ^ w ^ key1, a & LOW
    return x, y, z


def uniform_index(x: np.uint64, y: np.uint64, count: int) -> int:
    return (int(x) << 32 | int(y)) * count >> 64


def uniform_unit(words: Words) -> NDArray[np.float64]:
    return (words >> np.uint64(8)).astype(np.float64) / 2**24


def standard_normal(x: Words, y: Words) -> NDArray[np.float64]:
    """Box and Muller's transform."""
    return np.sqrt(-2 * np.log1p(-uniform_unit(x))) * np.cos(2 * np.pi * uniform_unit(y))
