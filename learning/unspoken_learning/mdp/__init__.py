"""MDP rules that more than one kind of seat uses, and their entries in the catalogues."""

from unspoken_learning.catalogue import Algorithm, Setting
from unspoken_learning.shared_seed import central_briefing
from unspoken_protocol.briefing import Briefing

FIRST_BLOCK = 4
"""The next states that a model's cell has room for at first. A power of two."""


def table_bytes(briefing: Briefing, numbers: int) -> int:
    """Bound a replica's values, with `numbers` floats for each stage, state, context and action."""
    per_state = numbers * briefing.contexts * briefing.actions + 3
    return 8 * (briefing.horizon + 1) * (briefing.states * per_state + 2) + 64


def model_bytes(briefing: Briefing, *, shared: bool) -> int:
    """Bound a replica's model, even if every step shows it a transition that it has not seen."""
    layers = 1 if shared else briefing.horizon
    cells = layers * briefing.states * briefing.contexts * briefing.actions
    # A cell with k next states has used under 4 k entries, those of its old blocks included.
    entries = 4 * min(cells * briefing.states, briefing.episodes * briefing.horizon)
    # An entry has 12 bytes. While the pool grows by half, the old one is still there.
    return 32 * cells + 30 * (entries + FIRST_BLOCK)


def shares_model(briefing: Briefing) -> bool:
    """Whether one model may serve all stages.

    Never in a seat with another below it, whose best reply may depend on the stage.
    """
    return briefing.stationary and not briefing.below


def planner_bytes(briefing: Briefing) -> int:
    """Bound a replica's values, one more table of their size, its model and a layer of scratch."""
    scratch = table_bytes(briefing, 4) // briefing.horizon
    return table_bytes(briefing, 2) + model_bytes(briefing, shared=shares_model(briefing)) + scratch


def _shared_psrl_bytes(briefing: Briefing) -> int:
    ring = 8 * (briefing.max_delay + 1) * briefing.horizon
    return planner_bytes(central_briefing(briefing)) + ring


PSRL = Algorithm(
    "unspoken_learning.mdp.psrl:Psrl",
    "Posterior sampling: plans on an MDP drawn for each episode",
    planner_bytes,
    {"budget": Setting(4096, "Larger tables are drawn every values / budget episodes", least=1)},
)
SHARED_SEED = Algorithm(
    "unspoken_learning.mdp.psrl:SharedPsrl",
    "Both seats run the same central posterior sampling from one seed, and play their own parts",
    _shared_psrl_bytes,
    PSRL.settings,
)
