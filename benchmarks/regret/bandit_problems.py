"""Bandits for `bandits.py`. `HELD_OUT` had no part in choosing the default."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.folders import DATA_FOLDER
from unspoken.scenario.keys import Table
from unspoken_runtime.arrays import Floats

LIGAND, SOLVENT, BASE = "Ligand_SMILES", "Solvent_SMILES", "Base_SMILES"


def even(seed: int, shape: tuple[int, ...], low: float = 0.05, high: float = 0.95) -> Floats:
    """Means drawn evenly, with no pattern."""
    return np.random.default_rng(seed).uniform(low, high, shape)


def spike(seed: int, shape: tuple[int, ...], low: float, high: float, top: float) -> Floats:
    """One cell stands out from means that are drawn evenly."""
    means = even(seed, shape, low, high)
    means.flat[np.random.default_rng(seed).integers(means.size)] = top
    return means


def needle(shape: tuple[int, ...], plain: float, hay: float, top: float) -> Floats:
    """The best cell hides in the row that is worst on average."""
    means = np.full(shape, plain)
    means[-1] = hay
    means.flat[-1] = top
    return means


def half_dead(means: Floats) -> Floats:
    """Every other column pays nothing, so each row improves at first, whatever else it hides."""
    return means * (np.arange(means.shape[-1]) % 2)


def additive(seed: int, shape: tuple[int, ...], interaction: float) -> Floats:
    """On the logit scale, each agent's action has its own effect, and each cell a further one."""
    rng = np.random.default_rng(seed)
    effects = sum(np.ix_(*(rng.normal(0, 0.6, size) for size in shape)))
    return 1 / (1 + np.exp(0.5 - effects - rng.normal(0, interaction, shape)))


def hill(seed: int, shape: tuple[int, ...], width: float) -> Floats:
    """Means fall away smoothly from one peak, so that many cells are nearly best."""
    peak = np.random.default_rng(seed).uniform(0.2, 0.8, len(shape))
    axes = [(np.linspace(0, 1, size) - at) ** 2 for size, at in zip(shape, peak, strict=True)]
    return 0.15 + 0.65 * np.exp(-sum(np.ix_(*axes)) / (2 * width**2))


def matching(seed: int, size: int, miss: float) -> Floats:
    """Each row has one good column, and no two rows share it."""
    return np.where(np.eye(size), even(seed, (size, 1), 0.5, 0.85), miss)


def table(means: Floats, episodes: int = 40_000, **keys: Any) -> Table:
    return {"episodes": episodes, "environment": {"kind": "table", "means": means.tolist(), **keys}}


def gaussian(means: Floats, sigma: float, episodes: int = 40_000) -> Table:
    return table(means, episodes, noise="gaussian", sigma=sigma)


def lacks_data(scenario: Table) -> bool:
    """Whether a problem reads outside data that is not there."""
    file = scenario["environment"].get("file")
    return file is not None and not Path(file).is_file()


def yields(*actions: str, episodes: int = 5000) -> Table:
    """The measured yields of a reaction (Shields and colleagues, 2021), an agent to a factor."""
    file = str(DATA_FOLDER / "direct_arylation.csv")
    keys = {"file": file, "actions": list(actions), "reward": "yield", "range": [0, 100]}
    return {"episodes": episodes, "environment": {"kind": "samples", **keys}}


TUNING: dict[str, Table] = {
    "even 8x8": table(even(1, (8, 8))),
    "even 4x4, short": table(even(2, (4, 4)), 4000),
    "even 14x14": table(even(3, (14, 14))),
    "even 6x9, long": table(even(4, (6, 9), 0.2, 0.7), 200_000),
    "tall 30x3": table(even(5, (30, 3))),
    "wide 3x30": table(even(6, (3, 30))),
    "tall spike 24x2": table(spike(7, (24, 2), 0.3, 0.5, 0.62)),
    "wide spike 2x24": table(spike(8, (2, 24), 0.3, 0.5, 0.62)),
    "level 6x4": table(spike(9, (6, 4), 0.4, 0.4, 0.52)),
    "level 3x3": table(spike(10, (3, 3), 0.6, 0.6, 0.68)),
    "needle 6x12": table(needle((6, 12), 0.5, 0.15, 0.7)),
    "needle 3x20, faint": table(needle((3, 20), 0.55, 0.4, 0.7)),
    "needle 4x16, half dead": table(half_dead(needle((4, 16), 0.6, 0.5, 0.7))),
    "needle 2x2": table(needle((2, 2), 0.6, 0.2, 0.75), 10_000),
    "near 0, 6x6": table(spike(11, (6, 6), 0.005, 0.05, 0.09)),
    "near 0, 5x10": table(even(12, (5, 10), 0.0, 0.15)),
    "near 1, 6x6": table(spike(13, (6, 6), 0.85, 0.95, 0.985)),
    "near 1, 10x5": table(even(14, (10, 5), 0.7, 0.99)),
    "additive 10x8": table(additive(15, (10, 8), 0.2)),
    "hill 10x10": table(hill(16, (10, 10), 0.3)),
    "matching 7x7": table(matching(17, 7, 0.2)),
    "Gaussian 0.1, 8x8": gaussian(even(18, (8, 8)), 0.1, 10_000),
    "Gaussian 0.3, 10x6": gaussian(even(19, (10, 6)), 0.3),
    "Gaussian 1, 5x5": gaussian(even(20, (5, 5)), 1.0),
    "Gaussian 0.25, needle": gaussian(needle((6, 10), 0.6, 0.2, 0.8), 0.25, 20_000),
    "Gaussian 0.5, level": gaussian(spike(25, (4, 6), 0.5, 0.5, 0.65), 0.5),
    "Gaussian 0.1, half dead": gaussian(half_dead(needle((4, 12), 0.6, 0.55, 0.65)), 0.1, 20_000),
    "Gaussian 0.2, hill": gaussian(hill(21, (8, 8), 0.3), 0.2, 20_000),
    "no noise 8x8": table(even(22, (8, 8)), 5000, noise="none"),
    "yields: ligand, base": yields(LIGAND, BASE),
    "yields: solvent, ligand": yields(SOLVENT, LIGAND),
    "even 4x4x4": table(even(23, (4, 4, 4))),
    "needle 3x4x4": table(needle((3, 4, 4), 0.55, 0.1, 0.8)),
    "additive 5x3x4": table(additive(24, (5, 3, 4), 0.3)),
}
HELD_OUT: dict[str, Table] = {
    "even 20x20": table(even(31, (20, 20))),
    "even 5x7": table(even(32, (5, 7), 0.3, 0.8), 20_000),
    "tall 60x2": table(even(33, (60, 2))),
    "wide 2x60": table(even(34, (2, 60))),
    "tall needle 25x4": table(needle((25, 4), 0.5, 0.1, 0.75)),
    "wide needle 3x50": table(needle((3, 50), 0.45, 0.2, 0.7)),
    "level 8x8": table(spike(35, (8, 8), 0.3, 0.3, 0.45)),
    "near 0, 4x8": table(spike(36, (4, 8), 0.001, 0.015, 0.04), 100_000),
    "near 1, 8x8": table(spike(37, (8, 8), 0.9, 0.97, 0.995)),
    "near 1, needle": table(needle((5, 8), 0.92, 0.6, 0.98)),
    "additive 6x15": table(additive(38, (6, 15), 0.4)),
    "hill 15x6": table(hill(39, (15, 6), 0.2)),
    "matching 12x12": table(matching(40, 12, 0.35)),
    "Gaussian 0.02, 12x12": gaussian(even(41, (12, 12)), 0.02, 5000),
    "Gaussian 0.5, 3x20": gaussian(even(42, (3, 20)), 0.5),
    "Gaussian 0.5, needle": gaussian(needle((8, 8), 0.5, 0.1, 0.8), 0.5),
    "no noise, needle": table(needle((10, 20), 0.6, 0.1, 0.8), 5000, noise="none"),
    "yields: ligand, solvent": yields(LIGAND, SOLVENT),
    "yields: base, ligand": yields(BASE, LIGAND, episodes=20_000),
    "radio": {"episodes": 20_000, "environment": {"kind": "radio"}},
    "organisation": {"episodes": 20_000, "environment": {"kind": "organisation"}},
}
CHAINS: dict[str, Table] = {
    "yields: ligand, solvent, base": yields(LIGAND, SOLVENT, BASE),
    "even 5x5x5": table(even(51, (5, 5, 5))),
    "even 3x3x3": table(even(52, (3, 3, 3))),
    "even 4x4x4, best 0.997": table(even(0, (4, 4, 4), 0, 1)),
    "needle 5x5x5": table(needle((5, 5, 5), 0.6, 0.1, 0.8)),
    "even 3x3x3x3": table(even(53, (3,) * 4)),
    "even 2x2x2x2x2x2": table(even(54, (2,) * 6)),
    "needle 2x2x2x2x2x2": table(needle((2,) * 6, 0.6, 0.1, 0.8)),
}
