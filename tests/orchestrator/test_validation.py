from typing import Annotated, Any, Literal

import numpy as np
import pytest
from pydantic import Field

from unspoken.validation import Section, check, suggestion
from unspoken_runtime.errors import InputError


class Link(Section):
    latency_ms: float = 0.0


class Settings(Section):
    episodes: Annotated[int, Field(ge=1)] = 1
    record: bool = False
    noise: Literal["none", "gaussian"] = "none"
    ends: tuple[float, float] = (0, 1)
    link: Link | None = None
    links: dict[str, Link] = Field(default_factory=dict)
    delay: int | Link = 0
    free: dict[str, Any] = Field(default_factory=dict)


def test_whole_floats_lists_and_numpy_scalars_are_taken():
    given = {"episodes": 1e5, "ends": [0, np.float32(2)], "delay": np.int64(3), "free": {"c": 1.0}}
    settings = check(Settings, given, "")
    assert (settings.episodes, settings.ends, settings.delay) == (100_000, (0.0, 2.0), 3)
    assert isinstance(settings.episodes, int)
    assert isinstance(settings.free["c"], float)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"episode": 3}, 'top.episode: unknown key; did you mean "episodes"?'),
        ({"link": {"latency": 3}}, 'top.link.latency: unknown key; did you mean "latency_ms"?'),
        ({"links": {"a": {"x": 3}}}, 'top.links.a.x: unknown key; the choices are "latency_ms"'),
        ({"delay": {"latency_ms": "x"}}, 'top.delay.latency_ms: must be a number, not "x"'),
        ({"delay": [1]}, "top.delay: must be a whole number or a table, not [1]"),
        ({"episodes": 0}, "top.episodes: must be at least 1, not 0"),
        ({"episodes": 1.5}, "top.episodes: must be a whole number, not 1.5"),
        ({"episodes": True}, "top.episodes: must be a number, not true"),
        ({"episodes": "5"}, 'top.episodes: must be a number, not "5"'),
        ({"record": 1}, "top.record: must be true or false, not 1"),
        ({"noise": "loud"}, 'top.noise: must be "none" or "gaussian", not "loud"'),
        ({"ends": [0, float("nan")]}, "top.ends item 2: must be a finite number, not nan"),
        ({"ends": [0, "1"]}, 'top.ends: must be a number, not "1"'),
        ({"ends": [0]}, "top.ends item 2: is required"),
        (3, "top: must be a table, not 3"),
    ],
)
def test_a_refusal_names_the_key_and_the_cause(data, message):
    with pytest.raises(InputError) as refusal:
        check(Settings, data, "top")
    assert str(refusal.value) == message


def test_a_key_at_the_top_has_no_leading_dot():
    with pytest.raises(InputError, match=r"^episodes: "):
        check(Settings, {"episodes": 0}, "")


def test_a_suggestion_ignores_case_and_cuts_a_long_list():
    assert suggestion("YEILD", ["yield", "base"]) == '; did you mean "yield"?'
    assert suggestion("x", map(str, range(25))).endswith('"19", and 5 more')
