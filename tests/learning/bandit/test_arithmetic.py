"""The pieces that the bandit kernels share."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr
from scipy.stats import chisquare

from unspoken_follower.bandit.kl_ucb import entropy, upper_bound
from unspoken_learning.argmax import argmax, largest
from unspoken_protocol.draws import Stream
from unspoken_protocol.seeds import seed_streams
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.kernels import kernel

EDGES = [0.0, 1e-12, 1e-6, 0.01, 0.5, 0.99, 1 - 1e-6, 1 - 1e-12, 1.0]


@kernel
def _argmax(values, rng):
    return argmax(values, rng[0]), largest(values)


def stream():
    return Replicas(Stream(seed_streams("", 0, 1)), 1)


@given(st.lists(st.floats(allow_nan=False) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=40))
def test_argmax_finds_a_largest_value_and_draws_only_for_a_tie(values):
    rng = stream()
    best, top = _argmax(np.array(values), rng)
    assert values[best] == top == max(values)
    if values.count(max(values)) == 1 and max(values) > -math.inf:
        assert np.array_equal(rng.words, stream().words)


def test_argmax_looks_at_nothing_past_the_end_of_a_row():
    values = np.arange(20.0)
    assert [_argmax(values[:n], stream())[0] for n in range(1, 20)] == [*range(19)]


@pytest.mark.parametrize("tied", [[0, 1], [3, 11], [2, 9, 10, 18]])
def test_ties_are_broken_uniformly(tied):
    values, rng = np.zeros(19), stream()
    values[tied] = 1
    wins = np.bincount([_argmax(values, rng)[0] for _ in range(2000)])
    assert wins[tied].sum() == 2000
    assert chisquare(wins[tied]).pvalue > 0.001


@pytest.mark.parametrize("p", EDGES)
def test_the_kl_bound_agrees_with_bisection(p):
    for radius in [1e-7, 1e-4, 0.01, 0.3, 2.0, 30.0]:
        low, high = p, 1.0
        for _ in range(100):
            q = (low + high) / 2
            low, high = (q, high) if rel_entr(p, q) + rel_entr(1 - p, 1 - q) <= radius else (low, q)
        assert upper_bound(p, entropy(p), radius) - p == pytest.approx(low - p, rel=1e-6, abs=1e-14)


def test_the_kl_bound_has_its_closed_forms():
    assert upper_bound(0.0, 0.0, math.log(4)) == pytest.approx(0.75)
    assert upper_bound(0.5, math.log(2), math.log(1.25)) == pytest.approx(0.8)


def test_a_row_that_is_not_contiguous_is_read_rightly():
    assert _argmax(np.arange(20.0)[::2], stream()) == (9, 18)
