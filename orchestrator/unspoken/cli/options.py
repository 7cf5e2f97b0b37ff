"""Options that several commands share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from unspoken_runtime.errors import InputError


class _Path(click.Path):
    """Expands `~`, which a shell leaves alone in `--out=~/results`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)  # noqa: PTH111 - never raises.


PATH = _Path(path_type=Path, readable=False)

as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, and no more."
)
out = click.option("--out", type=PATH, help="Folder for the results.  [default: new, under runs/]")
in_process = click.option("--in-process", is_flag=True, help="Call the agents with no sockets.")
record = click.option("--record", is_flag=True, help="Keep what each seat is sent, for an audit.")


def overrides(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that change a scenario. The command gets `settings`, by dotted key."""

    @click.option("--episodes", type=int, help="Rounds, for a bandit.")
    @click.option("--replicas", type=int, help="Independent runs, all made at once.")
    @click.option("--seed", type=int, help="[default: the scenario's, or a fresh one]")
    @click.option("--team", help="See `unspoken list`.")
    @click.option("--set", "sets", multiple=True, metavar="A.B=VALUE", help="Set any scenario key.")
    @functools.wraps(command)
    def with_settings(sets: tuple[str, ...], **options: Any) -> None:
        settings = settings_of(sets)
        for key in ("episodes", "replicas", "seed", "team"):
            if (value := options.pop(key)) is not None:
                settings[key] = value
        command(settings=settings, **options)

    return with_settings


def settings_of(sets: tuple[str, ...]) -> dict[str, Any]:
    """Read each `--set KEY=VALUE`."""
    from unspoken.scenario.source import parse_value

    return {key: parse_value(text) for key, text in map(assignment, sets)}


def assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not all(key.strip().split(".")):
        raise InputError(f"{text!r} must have the form a.b=VALUE")
    return key.strip(), value
