"""Draw the picture for a built-in bandit: its true means, and how fast three teams learn them.

python examples/applications.py radio radio.png
"""

import sys

from matplotlib.figure import Figure

import unspoken
from unspoken.problems import build_problem

TEAMS = {"default": ("#0072B2", "-"), "paper": ("#E69F00", "--"), "uninflated": ("#CC79A7", ":")}


def draw_means(axes, problem):
    """A row for each of the leader's actions, and a column for each joint action below it."""
    (model,) = problem.models
    leader, follower, *deeper = problem.levels
    means = model.expected(model.reward[0]).reshape(len(leader.labels), -1)
    image = axes.imshow(means, cmap="cividis", aspect="auto")
    axes.figure.colorbar(image, label="mean reward")
    row, column = divmod(means.argmax(), means.shape[1])
    axes.plot(column, row, "k*")
    group = means.shape[1] // len(follower.labels)
    centres = [group * index + (group - 1) / 2 for index in range(len(follower.labels))]
    axes.set_xticks(centres, follower.labels, rotation=0 if deeper else 90)
    if deeper:
        for centre in centres[1:]:
            axes.axvline(centre - group / 2, color="white")
    axes.set_yticks(range(len(leader.labels)), leader.labels)
    axes.set_xlabel(", then ".join(level.name for level in problem.levels[1:]))
    axes.set_ylabel(leader.name)


def draw_regret(axes, results):
    for result in results:
        curve, (colour, line) = result.curve(), TEAMS[result.team]
        low, high = curve.mean - curve.half_width, curve.mean + curve.half_width
        axes.plot(curve.episodes, curve.mean, line, color=colour, label=result.team)
        axes.fill_between(curve.episodes, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.set(xlabel="episodes", ylabel="regret, with its 95% interval")
    axes.locator_params(axis="x", nbins=4)
    axes.legend(frameon=False)


def main(name, file):
    results = [unspoken.run(name, team=team, seed=1, in_process=True) for team in TEAMS]
    for result in results:
        print(f"{result.team}: regret {result.regret.mean():,.0f}, {result.share_on_best:.0%} best")
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    draw_means(left, build_problem(results[0].scenario["environment"]))
    draw_regret(right, results)
    figure.savefig(file, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
