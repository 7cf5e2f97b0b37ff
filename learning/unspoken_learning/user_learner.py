"""Checks that a user's class is a learner, finds its form, and wraps it in that form's adapter."""

import inspect
from annotationlib import Format
from copy import deepcopy
from functools import partial
from typing import Any

from unspoken_learning.batch import OneForAllReplicas
from unspoken_learning.compiled import CompiledLearner
from unspoken_learning.simple import OneForEachReplica
from unspoken_protocol.contract import Briefing, Learner
from unspoken_runtime.compiled.attributes import is_compiled
from unspoken_runtime.errors import InputError
from unspoken_runtime.user_code.loading import is_ours

_METHODS = {"act": "view", "learn": "feedback"}


class NotALearnerError(InputError):
    """What a scenario names as a learner is not a class, or lacks a method of the contract."""


def require_contract(learner: Any, settings: dict[str, Any]) -> None:
    """Raise InputError unless this is a class with both methods, which takes these settings."""
    if not isinstance(learner, type):
        raise NotALearnerError(f"a learner must be a class, not a {type(learner).__name__}")
    name = learner.__name__
    for method, argument in _METHODS.items():
        found = getattr(learner, method, None)
        if not callable(found) or getattr(found, "__isabstractmethod__", False):
            raise NotALearnerError(f"{name} has no method `{method}(self, {argument})`")
    if is_batch(learner) and is_compiled(learner):
        raise InputError(f"{name} says both `batch = True` and `compiled = True`; choose one form")
    try:
        signature = inspect.signature(learner, annotation_format=Format.STRING)
    except ValueError:  # A compiled class may have none.
        return
    try:
        signature.bind_partial(None)
    except TypeError:
        raise NotALearnerError(f"{name} has no `__init__(self, briefing)`") from None
    try:
        signature.bind(None, **settings)
    except TypeError as error:
        known = ", ".join(list(signature.parameters)[1:]) or "none"
        raise InputError(f"{error}; the settings of {name} are: {known}") from None


def saves_itself(learner: type) -> bool:
    """Whether a class is in the batch form, and its author gave it `save` and `load`.

    The methods inherited from `Learner` do not count, since they would silently leave out state
    such as a list or a generator. Such a learner is recovered by replay instead.
    """
    own = {name for base in learner.__mro__ if not is_ours(base.__module__) for name in vars(base)}
    return is_batch(learner) and own >= {"save", "load"}


def adapt_user_learner(learner: type, settings: dict[str, Any], briefing: Briefing) -> Learner:
    if is_compiled(learner):
        return CompiledLearner(partial(learner, **deepcopy(settings)), briefing)
    if is_batch(learner):
        return OneForAllReplicas(learner, briefing, deepcopy(settings))
    return OneForEachReplica(learner, briefing, settings)


def is_batch(learner: type) -> bool:
    return getattr(learner, "batch", False) is True
