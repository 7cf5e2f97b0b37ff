# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "SMPyBandits==0.9.7",
#     "numpy==1.26.4",
#     "scipy==1.13.1",
#     "numba==0.68.1",
# ]
# ///
"""SMPyBandits over the joint arms of a Bernoulli table (one centralised learner)."""

import argparse
import importlib
import json
import random
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray


def report(peer: str, steps: int, wall: float, cpu: float, regret: float | None) -> None:
    """Print the result as one JSON line."""
    result = {
        "peer": peer,
        "steps": steps,
        "wall_s": round(wall, 4),
        "steps_per_s": round(steps / wall, 1),
        "cpu_s": round(cpu, 4),
        "steps_per_cpu_s": round(steps / cpu, 1) if cpu > 0 else None,
        "mean_regret": None if regret is None else round(regret, 1),
    }
    print(json.dumps(result))


def load_policy(name: str, *, jit: bool) -> Any:
    """Import a policy class, optionally restoring the numba module name it expects."""
    if jit:
        # SMPyBandits asks for numba.decorators, which current numba has moved;
        # without this alias it falls back to plain Python for klUCB.
        sys.modules["numba.decorators"] = importlib.import_module("numba")
    return getattr(importlib.import_module("SMPyBandits.Policies"), name)


def learn(policy_class: Any, means: NDArray[np.float64], steps: int, seed: int) -> float:
    """Run one seed and return its pseudo-regret."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002 (the policies draw from the global generators)
    arm_means = means.tolist()
    policy = policy_class(means.size)
    policy.startGame()
    mean_total = 0.0
    for draw in np.random.default_rng([1, seed]).random(steps).tolist():
        arm = policy.choice()
        policy.getReward(arm, float(draw < arm_means[arm]))
        mean_total += arm_means[arm]
    return float(steps * means.max() - mean_total)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leader-actions", type=int, default=10)
    parser.add_argument("--follower-actions", type=int, default=10)
    parser.add_argument("--steps", type=int, default=20_000, help="steps per seed")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--policy", choices=["UCB", "klUCB", "Thompson"], default="UCB")
    parser.add_argument("--no-jit", action="store_true", help="as installed: no numba alias")
    args = parser.parse_args()
    shape = (args.leader_actions, args.follower_actions)
    means = np.random.default_rng(0).uniform(0.1, 0.9, shape)
    policy_class = load_policy(args.policy, jit=not args.no_jit)
    np.seterr(divide="ignore", invalid="ignore")  # indices of unpulled arms are 0/0
    learn(policy_class, means.ravel(), 2 * means.size, 0)

    wall, cpu = time.perf_counter(), time.process_time()
    regrets = [learn(policy_class, means.ravel(), args.steps, s) for s in range(args.seeds)]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peer = f"SMPyBandits {args.policy}" + (" (no jit)" if args.no_jit else "")
    report(peer, args.steps * args.seeds, wall, cpu, float(np.mean(regrets)))


if __name__ == "__main__":
    main()
