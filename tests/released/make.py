"""Made the folders in `project/` with release 0.1.0. Tests only read them, and work on copies.

Run it with that release's Python, in a copy of the project's own files at `/project`.
"""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import tomli_w

import unspoken

SMALL = {"episodes": 60, "replicas": 2, "seed": 7, "recovery": {"checkpoint_every": 20}}
FROM_FILE = {"environment": {"kind": "table", "file": "means.csv"}}
INLINE = {"environment": {"kind": "table", "means": [[0.6, 0.5, 0.4], [0.1, 0.8, 0.2]]}}
RIVER = {"environment": {"kind": "river", "states": 3, "horizon": 3}}
LATE = {"feedback": {"delay": [0, 3], "loss": 0.1, "miss": 0.1}}
GREEDY = {"follower": "greedy.py:Greedy"}
LIVE = {
    "environment": {
        "kind": "live",
        "function": "plant.py:measure",
        "actions": [["red", "white"], [1000, 1100, 1200]],
        "range": [0, 100],
    }
}
KILLED = {
    "crash": [{"role": "environment", "episode": 50}],
    "recovery": {"checkpoint_every": 20, "restarts": 0},
}
RUNS = {
    "finished": FROM_FILE,
    "recorded": INLINE,
    "recorded-paper": RIVER | {"team": "paper"},
    "recorded-own": FROM_FILE | GREEDY | {"team": "paper"},
    "recorded-live": LIVE,
    "killed": INLINE | KILLED,
    "killed-paper": INLINE | LATE | KILLED | {"team": "paper"},
    "killed-mdp": RIVER | KILLED,
    "killed-file": FROM_FILE | KILLED | {"team": "paper"},
    "interrupted-own": FROM_FILE | GREEDY | {"team": "paper"},
    "interrupted-live": LIVE,
}
TICKETS = {"tickets": FROM_FILE | GREEDY | {"team": "paper"}, "tickets-live": LIVE}


def main():
    digests = {}
    for name, keys in (RUNS | TICKETS).items():
        digests[name] = unspoken.run(SMALL | keys, in_process=True).digests
    Path("digests.json").write_text(json.dumps(digests, indent=1) + "\n")
    for name, keys in RUNS.items():
        if interrupted := name.startswith("interrupted"):
            Path("interrupt").touch()
        record = name.startswith("recorded") or name == "killed-paper"
        with suppress(KeyboardInterrupt, unspoken.RunError):
            unspoken.run(
                SMALL | keys,
                out=f"runs/{name}",
                record=record,
                in_process=interrupted,
                report=False,
            )
        Path("interrupt").unlink(missing_ok=True)
    Path("table.toml").write_text(tomli_w.dumps(SMALL | FROM_FILE))
    unspoken.sweep("table.toml", {"team": ["paper", "random"]}, out="runs/sweep", report=False)
    for name, keys in TICKETS.items():
        Path("hosts.toml").write_text(tomli_w.dumps(SMALL | keys))
        command = ["tickets", "hosts.toml", "--host", "127.0.0.1", "--out", name]
        subprocess.run([sys.executable, "-m", "unspoken", *command], check=True)
    for leftover in ["hosts.toml", "called", *Path().glob("runs/*/report.html")]:
        Path(leftover).unlink()


if __name__ == "__main__":
    main()
