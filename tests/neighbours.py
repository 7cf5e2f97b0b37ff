"""Two folders, `v1` and `v2`, whose learners have the same text and differ in what they import."""

from pathlib import Path

AGENT = """
class Agent:
    def __init__(self, briefing):
        pass
    def act(self, view):
        {}
        return action
    def learn(self, feedback):
        pass
"""
WAYS = {
    "at the top": "action = config.ACTION",
    "late": "from config import ACTION as action",
    "by name": "import importlib; action = importlib.import_module('config').ACTION",
    "package": "from kit.rates import ACTION as action",
    "package with no __init__": "from kit import rates; action = rates.ACTION",
    "pickled": "import config, pickle; action = pickle.loads(pickle.dumps(config.get))()",
}
"""The ways in which a learner may come by its action."""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def versions(way):
    """The learner in `v1` plays 1, and that in `v2` plays 2."""
    for number in (1, 2):
        files = {
            "agent.py": "import config" * (way == "at the top") + AGENT.format(WAYS[way]),
            "config.py": f"ACTION = {number}" + "\ndef get(): return ACTION" * (way == "pickled"),
            "kit/rates.py": "from .base import ACTION",
            "kit/base.py": f"ACTION = {number}",
        }
        if way == "package":
            files["kit/__init__.py"] = ""
        write({f"v{number}/{name}": text for name, text in files.items()})
