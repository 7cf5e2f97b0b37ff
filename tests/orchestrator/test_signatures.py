"""A hint whose type is imported only for the type checker must be quoted, or `inspect` fails."""

import inspect

import unspoken
from unspoken.report import plot, write_comparison
from unspoken_protocol.contract import CompiledBriefing


def test_the_signatures_of_lazily_typed_public_names_can_be_read():
    assert "scenario" in inspect.signature(unspoken.aec_env).parameters
    assert "self" in inspect.signature(unspoken.Result.plot).parameters
    assert "result" in inspect.signature(plot).parameters
    assert "runs" in inspect.signature(write_comparison).parameters
    assert "rng" in inspect.signature(CompiledBriefing).parameters
