"""How a sweep tells that a user's code has changed, and takes it along."""

import importlib
import shutil
import sys
from pathlib import Path

import pytest

import unspoken
from neighbours import AGENT, WAYS, versions, write
from unspoken.scenario.imports import importable, own_modules
from unspoken.sweeps.fingerprints import fingerprint

CELL = """
import abc, dataclasses, enum, functools
import numpy as np

RATE, TABLE = 0.1, np.arange(3)
class Mood(enum.Enum):
    BOLD = 1
@dataclasses.dataclass
class Tally:
    count: int = 0
@functools.cache
def bonus(n):
    return n and bonus(n - 1) + 2
class Base(abc.ABC):
    def learn(self, feedback):
        return None
class Mine(Base):
    def __init__(self, briefing, c=3):
        super().__init__()
        self.unrelated = Tally(), Mood.BOLD
    @property
    def rate(self):
        return RATE
    def act(self, view):
        return [bonus(n) + TABLE[n] for n in (0, 1) if view in {"a", "b"}]
unrelated = 5
"""


def digest_of(cell, file="<cell 1>"):
    names = {"__name__": "__main__"}
    exec(compile(cell, file, "exec"), names)
    return fingerprint({"leader": {"algorithm": names["Mine"]}}).digest


def test_a_class_keeps_its_fingerprint_when_its_cell_is_run_again_elsewhere():
    moved = "\n\n# A remark." + CELL.replace("unrelated = 5", "unrelated = 6")
    assert digest_of(CELL) == digest_of(moved, "<cell 7>")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.1", "0.2"),
        ("arange(3)", "arange(4)"),
        ("BOLD = 1", "BOLD = 2"),
        ("int = 0", "int = 1"),
        ("+ 2", "+ 3"),
        ("return None", "return 1"),
        ("c=3", "c=4"),
        ('"b"', '"c"'),
    ],
)
def test_a_change_to_anything_that_a_class_uses_changes_its_fingerprint(old, new):
    assert digest_of(CELL) != digest_of(CELL.replace(old, new))


def test_the_modules_beside_a_learner_are_importable_where_its_folder_is_not(tmp_path, monkeypatch):
    files = {
        "mine.py": "import json, numpy\ndef act():\n    from kit.sums import total",
        "kit/sums.py": "from . import rates\nfrom .deep.er import TWO\ntotal = rates.ONE + TWO",
        "kit/rates.py": "from beside import ONE",
        "kit/deep/__init__.py": "",
        "kit/deep/er.py": "from ..rates import ONE\nTWO = 2 * ONE",
        "beside.py": "ONE = 1",
        "unused.py": "",
    }
    project = tmp_path / "project"
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    modules = own_modules({"leader": {"algorithm": f"{project}/mine.py:Mine"}}, [])
    assert set(modules) == {project}
    assert set(modules[project]) == set(map(Path, files.keys() - {"mine.py", "unused.py"}))

    shutil.rmtree(project)
    (tmp_path / "beside.py").write_text("ONE = 'an old copy in the working folder'")
    monkeypatch.syspath_prepend(tmp_path)
    path = list(sys.path)
    with importable(modules, [project], tmp_path / "worker"):
        assert importlib.import_module("kit.sums").total == 3
    assert sys.path == path
    assert not [name for name in sys.modules if name.partition(".")[0] in ("kit", "beside")]


def test_a_module_named_like_ours_is_still_the_users(tmp_path):
    (tmp_path / "unspoken_mine.py").write_text("import unspoken_protocol\n")
    modules = own_modules({"leader": {"algorithm": "unspoken_mine:Mine"}}, [])
    assert [str(file) for files in modules.values() for file in files] == ["unspoken_mine.py"]


def found_files(table):
    modules = own_modules(table, [])
    return {root / file for root, files in modules.items() for file in files}


@pytest.mark.parametrize(
    "statement",
    [
        *(way for name, way in WAYS.items() if name not in ("at the top", "pickled")),
        "import common, signal, tomli_w",
        "from importlib import import_module as load; load('.base', package='kit')",
        "__import__('config')",
        "from starred import *",
    ],
)
def test_the_files_that_are_found_are_those_that_a_run_loads(statement, monkeypatch):
    versions("late")
    write(
        {"v1/signal.py": "", "v1/tomli_w.py": "", "v1/starred/one.py": "", "v1/starred/two.py": ""}
    )
    write({"v1/starred/__init__.py": "__all__ = ['one']", "common.py": "import config"})
    write({"script/config.py": "", "script/kit/__init__.py": "", "config.py": ""})
    for file in Path().rglob("*.py"):
        file.write_text(f"{file.read_text()}\nprint(__file__, file=open('loaded', 'a'))")
    write({"v1/agent.py": statement + AGENT.format("action = 0")})
    monkeypatch.syspath_prepend(Path("script").absolute())
    found = found_files({"leader": {"algorithm": "v1/agent.py:Agent"}})
    assert not Path("loaded").exists()
    unspoken.run("needle", leader="v1/agent.py:Agent", episodes=1, replicas=1, in_process=True)
    assert found == set(map(Path, Path("loaded").read_text().splitlines()))


def test_a_module_of_one_name_is_found_in_each_files_folder():
    versions("late")
    table = {"leader": {"algorithm": "v1/agent.py:A"}, "follower": {"algorithm": "v2/agent.py:A"}}
    assert own_modules(table, []) == {
        Path.cwd() / f"v{number}": {Path("config.py"): b"ACTION = %d" % number} for number in (1, 2)
    }


def test_the_modules_that_gymnasium_is_told_to_import_are_found():
    write({"lakes.py": "register('Lake-v0', entry_point='ice:Lake')", "ice.py": ""})
    found = found_files({"environment": {"kind": "gym", "id": "lakes:Lake-v0"}})
    assert found == {Path.cwd() / "lakes.py", Path.cwd() / "ice.py"}
