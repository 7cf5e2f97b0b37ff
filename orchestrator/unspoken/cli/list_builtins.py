"""`unspoken list`."""

from collections.abc import Iterable

import click


@click.command("list")
def list_() -> None:
    """Show the built-in scenarios, teams and algorithms, with their settings."""
    from importlib.metadata import entry_points

    from unspoken.problems import KINDS
    from unspoken.problems.builtin import SCENARIOS
    from unspoken.problems.kind import Kind
    from unspoken.scenario.catalogues import catalogue_of
    from unspoken.scenario.teams import ENTRY_POINTS, SHARED_SEED, TEAMS

    scenarios = []
    for name, builtin in SCENARIOS.items():
        given = builtin.scenario["environment"]
        fields = KINDS[given["kind"]].model_fields
        keys = {
            key: given.get(key, f.default)
            for key, f in fields.items()
            if key not in Kind.model_fields
        }
        simple = [
            f"{key} = {value}" for key, value in keys.items() if isinstance(value, int | float)
        ]
        scenarios += [(name, builtin.about), *[("", ", ".join(simple))] * bool(simple)]
    _section("Scenarios (change a setting with --set environment.KEY=VALUE)", scenarios)
    _section(
        "Teams (* breaks the information structure)",
        ((n + "*" * (t.central or n == SHARED_SEED), t.about) for n, t in TEAMS.items()),
    )
    for seat in ("leader", "follower"):
        catalogue = catalogue_of(seat)
        for kind, algorithms in (("bandits", catalogue.bandit), ("MDPs", catalogue.mdp)):
            rows = []
            for name, algorithm in algorithms.items():
                rows.append((name, algorithm.about))
                rows += [
                    ("", f"{k} = {s.default:g}: {s.about}") for k, s in algorithm.settings.items()
                ]
            _section(f"The {seat}'s algorithms for {kind} (--set {seat}.algorithm=NAME)", rows)
    if registered := entry_points(group=ENTRY_POINTS):
        _section("Algorithms from other packages", ((p.name, p.value) for p in registered))


def _section(title: str, rows: Iterable[tuple[str, str]]) -> None:
    click.secho(title, bold=True)
    for name, text in rows:
        indent = " " * (22 if name else 24)
        body = click.wrap_text(text, 100, initial_indent=indent, subsequent_indent=indent)
        click.echo(f"  {name}".ljust(21) + body[21:])
    click.echo()
