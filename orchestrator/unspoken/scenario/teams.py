"""Teams, and the choice of a learner for each seat."""

import math
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from unspoken.problems.code.kind import code_for_ticket, require_plain
from unspoken.scenario.catalogues import catalogue_of
from unspoken.scenario.keys import Table, layers
from unspoken.validation import shown, suggestion
from unspoken_learning.catalogue import Algorithm
from unspoken_protocol.contract import Briefing
from unspoken_protocol.tickets import LearnerChoice
from unspoken_runtime.errors import InputError

ENTRY_POINTS = "unspoken.learners"
SHARED_SEED = "shared-seed"


@dataclass(frozen=True)
class Team:
    about: str
    leader: str | None
    """None for a central team, whose one seat owns every action."""
    follower: str

    @property
    def central(self) -> bool:
        return self.leader is None


TEAMS = {
    "default": Team("The paper's idea with practical bonuses", "default", "default"),
    "paper": Team("Exactly as published", "paper", "paper"),
    "uninflated": Team("A leader that ignores the follower's exploring", "uninflated", "default"),
    "random": Team("Uniformly random play", "random", "random"),
    SHARED_SEED: Team("Each seat simulates one central learner", SHARED_SEED, SHARED_SEED),
    "central-default": Team("The default follower, choosing every action", None, "default"),
    "central-ucb": Team("UCB1 over joint actions", None, "ucb1"),
    "central-kl-ucb": Team("KL-UCB over joint actions", None, "kl-ucb"),
    "central-thompson": Team("Thompson sampling over joint actions", None, "thompson"),
    "central-ucbvi": Team("UCBVI over joint actions", None, "ucbvi"),
    "central-psrl": Team("Posterior sampling over joint actions", None, "psrl"),
}


def find_team(name: str) -> Team:
    if name not in TEAMS:
        raise InputError(f"team: {shown(name)} is not a team{suggestion(name, TEAMS)}")
    return TEAMS[name]


def choose_learner(table: Table, team: Team, briefing: Briefing) -> LearnerChoice:
    """Start from the team's algorithm, and apply the scenario's tables for the seat."""
    algorithm: Any = team.leader if briefing.seat == "leader" else team.follower
    settings: Table = {}
    place, named_at = briefing.seat, "team"
    for place, layer in layers(table, briefing.seat):
        if "algorithm" in layer and layer["algorithm"] != algorithm:
            algorithm, settings, named_at = layer["algorithm"], {}, f"{place}.algorithm"
        settings |= {key: value for key, value in layer.items() if key != "algorithm"}

    if isinstance(algorithm, type) or (isinstance(algorithm, str) and ":" in algorithm):
        code = code_for_ticket(algorithm, settings, named_at, place)
        return LearnerChoice(code.target, code.settings, code.source, code.pickled)
    if not isinstance(algorithm, str):
        raise InputError(f"{named_at}: must be a name or a class, not {shown(algorithm)}")
    return _by_name(algorithm, settings, briefing, named_at, place)


def _by_name(
    name: str, settings: Table, briefing: Briefing, named_at: str, place: str
) -> LearnerChoice:
    catalogue = catalogue_of(briefing.seat)
    fitting = catalogue.fit_for(briefing)
    spelt = name.lower().replace("+", "-plus").replace(".", "-").replace("_", "-")
    if spelt in fitting:
        _check_settings(spelt, fitting[spelt], settings, place)
        return LearnerChoice(spelt, settings)
    registered = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    if name in registered:
        require_plain(settings, place)
        return LearnerChoice(registered[name], settings)
    if name.endswith(".py"):
        raise InputError(f'{named_at}: name the class too, as in "{name}:MyLearner"')
    if spelt in {**catalogue.bandit, **catalogue.mdp}:
        fits, this = ("MDPs", "a bandit") if briefing.is_bandit else ("bandits", "an MDP")
        raise InputError(f'{named_at}: "{spelt}" learns {fits} only, and this problem is {this}')
    hint = suggestion(name, [*fitting, *registered])
    raise InputError(f"{named_at}: {shown(name)} is not an algorithm for the {briefing.seat}{hint}")


def _check_settings(name: str, algorithm: Algorithm, settings: Table, place: str) -> None:
    for key, value in settings.items():
        if key not in algorithm.settings:
            hint = suggestion(key, ["algorithm", *algorithm.settings])
            raise InputError(f'{place}.{key}: not a setting of "{name}"{hint}')
        least, most = algorithm.settings[key].least, algorithm.settings[key].most
        number = isinstance(value, int | float) and not isinstance(value, bool)
        if not (number and least <= value <= min(most, 1e100)):
            bounds = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise InputError(f"{place}.{key}: must be a number {bounds}, not {shown(value)}")
