"""A live problem. It fails at episode 23 while a file named `interrupt` exists."""

from pathlib import Path


def measure(clay, heat, episode, replica, rng):
    if (episode, replica) == (23, 1) and Path("interrupt").exists():
        raise OSError("the cable is out")
    with Path("called").open("a") as file:
        print(episode, replica, file=file)
    return (clay == "white") * heat / 20 + rng.uniform(0, 20)
