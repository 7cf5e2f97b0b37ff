"""Calls a user's code from a world: loads it, checks its rewards, and reports its failures."""

import math
import reprlib
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from unspoken_environment.plan import Plan
from unspoken_environment.problem import Code, Problem
from unspoken_protocol.seeds import derive_key
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.process.interrupts import announced_wait, stop_requests_deferred
from unspoken_runtime.user_code.loading import load_code, users_traceback

FAILURES = (Exception, SystemExit)
LONG_CLOSE = 1.0
"""Seconds after which the user is told that `close()` is awaited."""


class BadAnswerError(Exception):
    """The code returned something that cannot be used. The message follows the word "returned"."""


def load(code: Code) -> tuple[Any, dict[str, Any]]:
    """Return the function or class, and its keyword arguments."""
    return load_code(code.target, code.settings, code.source, code.pickled)


@contextmanager
def starting(name: str, undo: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Code that fails before the first step is bad input."""
    try:
        yield
    except KeyboardInterrupt:
        undo()
        raise
    except FAILURES as error:
        undo()
        if isinstance(error, InputError):
            raise
        raise InputError(f"environment: {name} cannot start:\n{users_traceback(error)}") from None


def close_all(things: list[Any], name: str) -> None:
    """Call each `close` that there is, even if one fails, and empty the list.

    It may be making a device safe, so it has as long as it needs, and only Ctrl-C cuts it short.
    """

    def close(thing: Any) -> None:
        try:
            thing.close()
        except KeyboardInterrupt:
            stack.pop_all()
            print(f"close() of {name} was cut short", file=sys.stderr, flush=True)
            raise

    waiting = f"waiting for close() of {name}; Ctrl-C cuts it short"
    try:
        with stop_requests_deferred(), announced_wait(waiting, LONG_CLOSE), ExitStack() as stack:
            for thing in things:
                if hasattr(thing, "close"):
                    stack.callback(close, thing)
            things.clear()
    except FAILURES as error:
        raise RunError(f"{name} failed to close:\n{users_traceback(error)}") from None


def step_name(problem: Problem, episode: int, stage: int, replica: int) -> str:
    return f"episode {episode}{f', stage {stage}' * (problem.horizon > 1)}, replica {replica}"


def failure(error: BaseException, name: str, step: str) -> RunError:
    if isinstance(error, BadAnswerError):
        return RunError(f"at {step}, {name} returned {error}")
    return RunError(f"at {step}, {name} failed:\n{users_traceback(error)}")


def checked_reward(problem: Problem, answer: Any) -> float:
    """Return a number within the range, in the user's sign, or raise BadAnswerError."""
    try:
        value = math.nan if isinstance(answer, str | bytes) else float(answer)
    except TypeError, ValueError, OverflowError:
        value = math.nan
    if math.isnan(value):
        raise BadAnswerError(f"{reprlib.repr(answer)} as the reward, which is not a number")
    low, high = problem.range
    if problem.minimise:
        low, high = 0.0 - high, 0.0 - low
    if not low <= value <= high:
        raise BadAnswerError(
            f"the reward {value}, which is outside environment.range, [{low:.15g}, {high:.15g}]"
        )
    return value


def score(problem: Problem, reward: float) -> float:
    low, high = problem.range
    return ((-reward if problem.minimise else reward) - low) / (high - low)


def seed_of(plan: Plan, episode: int, stage: int, replica: int) -> int:
    """A seed for one step, so that no generator inside the user's code has to be saved."""
    return int(derive_key(plan.key, f"code/{replica}/{episode}/{stage}")[:15], 16)
