import numpy as np
import pytest
from scipy import stats

from unspoken_protocol.draws import gamma, integer, normal, uniform
from unspoken_protocol.seeds import derive_key, seed_streams

MASK = 2**64 - 1


def scalar_xoshiro(state):
    """The generator as its authors describe it, on Python integers."""

    def rotate(word, by):
        return (word << by | word >> (64 - by)) & MASK

    s = [int(word) for word in state]
    while True:
        result = (rotate((s[0] + s[3]) & MASK, 23) + s[0]) & MASK
        shifted = s[1] << 17 & MASK
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotate(s[3], 45)
        yield result


def test_uniform_draws_follow_the_scalar_generator():
    streams = seed_streams("key", 0, 3)
    words = scalar_xoshiro(streams[2].copy())
    assert [uniform(streams, 2) for _ in range(50)] == [
        (next(words) >> 11) / 2**53 for _ in range(50)
    ]


def test_a_stream_depends_on_its_replicas_number_and_not_on_the_batch():
    assert np.array_equal(seed_streams("key", 5, 2), seed_streams("key", 0, 100)[5:7])


def test_keys_differ_between_seeds_and_between_purposes():
    keys = {derive_key(seed, role) for seed in range(20) for role in ("leader", "follower")}
    assert len(keys) == 40


def test_integers_are_even_over_their_whole_range():
    streams = seed_streams("key", 0, 1)
    counts = np.bincount([integer(streams, 0, 7) for _ in range(14_000)])
    assert len(counts) == 7
    assert stats.chisquare(counts).pvalue > 0.001


def test_normal_draws_are_normal():
    streams = seed_streams("key", 0, 1)
    assert stats.kstest([normal(streams, 0) for _ in range(20_000)], "norm").pvalue > 0.001


@pytest.mark.parametrize("shape", [0.2, 1.0, 40.0])
def test_gamma_draws_follow_their_law(shape):
    streams = seed_streams("key", 0, 1)
    draws = [gamma(streams, 0, shape) for _ in range(20_000)]
    assert stats.kstest(draws, stats.gamma(shape).cdf).pvalue > 0.001
