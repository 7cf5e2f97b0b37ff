# /// script
# requires-python = ">=3.14"
# dependencies = [
#     "numba",
#     "numpy",
# ]
# ///
"""Not a package: the paper's bandit team as a loop that a user could compile, on every core."""

import argparse
import json
import math
import time

import numba
import numpy as np
from numpy.typing import NDArray


@numba.njit(parallel=True, fastmath=True)
def learn(means: NDArray[np.float64], steps: int, seeds: int) -> NDArray[np.float64]:
    """Return each seed's pseudo-regret."""
    rows, columns = means.shape
    width, best = (math.sqrt(columns) + 1) * math.sqrt(math.log(steps / 0.05)), means.max()
    regret = np.zeros(seeds)
    for seed in numba.prange(seeds):
        np.random.seed(seed)  # noqa: NPY002 (numba gives each thread its own)
        visits, totals, bounds = np.zeros(rows), np.zeros(rows), np.full(rows, width)
        pulls, sums = np.zeros((rows, columns)), np.zeros((rows, columns))
        estimates, spreads = np.full((rows, columns), 1e9), np.zeros((rows, columns))
        lost = 0.0
        for _ in range(steps):
            a = bounds.argmax()
            scale, b, top = math.sqrt(2 * math.log(visits[a] + 1)), 0, -1.0
            for column in range(columns):
                bound = estimates[a, column] + scale * spreads[a, column]
                if bound > top:
                    b, top = column, bound
            reward = np.random.random() < means[a, b]  # noqa: NPY002
            lost += best - means[a, b]
            visits[a] += 1
            totals[a] += reward
            bounds[a] = totals[a] / visits[a] + width / math.sqrt(visits[a])
            pulls[a, b] += 1
            sums[a, b] += reward
            estimates[a, b], spreads[a, b] = sums[a, b] / pulls[a, b], 1 / math.sqrt(pulls[a, b])
        regret[seed] = lost
    return regret


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leader-actions", type=int, default=10)
    parser.add_argument("--follower-actions", type=int, default=10)
    parser.add_argument("--steps", type=int, default=50_000, help="steps per seed")
    parser.add_argument("--seeds", type=int, default=1024)
    args = parser.parse_args()
    means = np.random.default_rng(0).uniform(0.1, 0.9, (args.leader_actions, args.follower_actions))
    learn(means, 10, args.seeds)

    wall, cpu = time.perf_counter(), time.process_time()
    regret = learn(means, args.steps, args.seeds).mean()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    steps = args.steps * args.seeds
    result = {
        "peer": f"hand-written numba team x{args.seeds}",
        "steps": steps,
        "wall_s": round(wall, 4),
        "steps_per_s": round(steps / wall, 1),
        "cpu_s": round(cpu, 4),
        "steps_per_cpu_s": round(steps / cpu, 1),
        "mean_regret": round(regret, 1),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
