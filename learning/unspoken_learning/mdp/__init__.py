"""MDP rules that more than one kind of seat uses, and their entries in the catalogues."""

from unspoken_learning.catalogue import Algorithm, Setting, central_briefing
from unspoken_protocol.contract import Briefing

FIRST_BLOCK = 4
"""How many next states a model's cell has room for at first. It must be a power of two."""


def table_bytes(briefing: Briefing, numbers: int) -> int:
    """Bound a replica's values, with `numbers` floats for each stage, state, prefix and action."""
    per_state = (numbers + 2 * briefing.totals_only) * briefing.prefixes * briefing.actions + 1
    paths = 3 * (briefing.max_delay + 1) * briefing.totals_only
    waiting = 7 * (briefing.max_delay + 1) * (briefing.horizon if briefing.totals_only else 1)
    return 8 * ((briefing.horizon + 1) * (briefing.states * per_state + paths + 1) + waiting) + 320


def most_entries(briefing: Briefing, cells: int) -> int:
    """Bound a model's pool, even if every step shows it a transition that it has not seen."""
    # A cell's blocks double, so all of them together have at most four entries a next state.
    largest = max(FIRST_BLOCK, 1 << (briefing.states - 1).bit_length())
    return min(cells * (2 * largest - FIRST_BLOCK), 4 * briefing.episodes * briefing.horizon)


def model_bytes(briefing: Briefing, *, shared: bool) -> int:
    """Bound a replica's model."""
    layers = 1 if shared else briefing.horizon
    cells = layers * briefing.states * briefing.prefixes * briefing.actions
    return 32 * cells + 8 * most_entries(briefing, cells) + 128


def shares_model(briefing: Briefing) -> bool:
    """Whether one model may serve all stages.

    It may not for a leader in a general-sum game, where the follower's reply at one stage says
    nothing of what the leader can get at another.
    """
    return briefing.stationary and (briefing.shared_objective or not briefing.below)


def planner_bytes(briefing: Briefing) -> int:
    """Bound a replica's values, one more table of their size, and its model."""
    return table_bytes(briefing, 2) + model_bytes(briefing, shared=shares_model(briefing))


def _psrl_bytes(briefing: Briefing) -> int:
    """Add the drawn MDP, which is no larger than the model."""
    return planner_bytes(briefing) + model_bytes(briefing, shared=shares_model(briefing))


def _shared_psrl_bytes(briefing: Briefing) -> int:
    ring = 8 * (briefing.max_delay + 1) * briefing.horizon
    return _psrl_bytes(central_briefing(briefing)) + ring


PSRL = Algorithm(
    "unspoken_learning.mdp.psrl:Psrl",
    "Posterior sampling: plans on an MDP drawn for each episode",
    _psrl_bytes,
    {"budget": Setting(4096, "Larger tables are drawn every values / budget episodes", least=1)},
)
SHARED_SEED = Algorithm(
    "unspoken_learning.mdp.psrl:SharedPsrl",
    "Both seats run the same central posterior sampling from one seed, and play their own parts",
    _shared_psrl_bytes,
    PSRL.settings,
)
