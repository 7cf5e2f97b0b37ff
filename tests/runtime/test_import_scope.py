"""The modules beside a user's file are its own, whatever else this process has seen."""

import importlib
import os
import signal
import site
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import unspoken
from neighbours import AGENT, WAYS, versions, write
from unspoken.launch.role_process import search_path
from unspoken_runtime.user_code import module_search
from unspoken_runtime.user_code.import_scope import scope_for, sole_role
from unspoken_runtime.user_code.module_search import _editable_folders

KEYS = {"episodes": 3, "replicas": 1, "seed": 1, "in_process": True}


def actions(leader, follower="random"):
    result = unspoken.run("needle", leader=leader, follower=follower, **KEYS)
    return result.final_actions[0].tolist()


@pytest.fixture
def callers_config(monkeypatch):
    """The caller's script has imported its own `config`, and the working folder has another."""
    write({"script/config.py": "ACTION = 7", "config.py": "ACTION = 8"})
    write({"script/kit/__init__.py": "", "script/kit/rates.py": "ACTION = 7"})
    monkeypatch.syspath_prepend("script")
    importlib.import_module("kit.rates")
    yield importlib.import_module("config")
    for name in ("config", "kit", "kit.rates"):
        del sys.modules[name]


@pytest.mark.parametrize("way", WAYS)
def test_two_folders_keep_their_own_modules_in_one_run_and_in_the_next(way, callers_config):
    versions(way)
    path, finders = list(sys.path), list(sys.meta_path)
    assert actions("v1/agent.py:Agent", "v2/agent.py:Agent") == [1, 2]
    assert actions("v2/agent.py:Agent", "v1/agent.py:Agent") == [2, 1]
    assert (sys.path, sys.meta_path) == (path, finders)
    assert (sys.modules["config"], sys.modules["kit.rates"].ACTION) == (callers_config, 7)


def test_a_run_that_fails_leaves_no_module_and_no_folder_behind():
    write({"v1/agent.py": AGENT.format("import config; action = 1 / 0"), "v1/config.py": ""})
    path = list(sys.path)
    with pytest.raises(unspoken.RunError, match="ZeroDivisionError"):
        actions("v1/agent.py:Agent")
    assert sys.path == path
    files = [
        str(getattr(module, "__dict__", {}).get("__file__")) for module in sys.modules.values()
    ]
    assert [file for file in files if file.startswith(str(Path.cwd()))] == []


def test_a_check_uses_the_files_own_modules_and_leaves_none(callers_config):
    versions("late")
    write({"v2/config.py": "ACTION = 99"})
    told = {"seats": "leader", "problems": "bandit", "in_process": True}
    write({"v1/config.py": "ACTION = 0"})
    assert unspoken.check("v1/agent.py:Agent", **told)
    assert "99" in str(unspoken.check("v2/agent.py:Agent", **told))
    assert sys.modules["config"] is callers_config


def test_an_edit_that_keeps_a_neighbours_size_and_time_is_seen(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    versions("at the top")
    monkeypatch.syspath_prepend("v1")
    importlib.import_module("config")  # As a notebook may, which leaves a `.pyc` file.
    try:
        for action in (3, 4):
            before = Path("v1/config.py").stat()
            write({"v1/config.py": f"ACTION = {action}"})
            os.utime("v1/config.py", ns=(before.st_atime_ns, before.st_mtime_ns))
            assert actions("v1/agent.py:Agent")[0] == action
    finally:
        del sys.modules["config"]


def test_two_seats_share_no_state_through_a_neighbour():
    agent = AGENT.format("import config; action = next(config.calls)")
    write({"agent.py": agent, "config.py": "calls = iter(range(99))"})
    assert actions("agent.py:Agent", "agent.py:Agent") == [2, 2]
    assert actions("agent:Agent", "agent:Agent") == [2, 2]


def test_a_module_that_two_folders_share_sees_the_config_of_each():
    versions("late")
    write({"common.py": "from config import ACTION"})
    for folder in ("v1", "v2"):
        write({f"{folder}/agent.py": AGENT.format("from common import ACTION as action")})
    assert actions("v1/agent.py:Agent", "v2/agent.py:Agent") == [1, 2]


def test_a_class_from_python_keeps_the_callers_modules_beside_a_file(callers_config):
    versions("late")
    names = {}
    exec(Path("v1/agent.py").read_text(), names)
    assert actions(names["Agent"], "v2/agent.py:Agent") == [7, 2]


def test_a_neighbour_hides_neither_the_standard_library_nor_an_installed_package():
    body = "import signal, colorsys, tomli_w; action = int(signal.SIGINT)"
    write({f"v1/{name}.py": "raise SystemExit" for name in ("signal", "colorsys", "tomli_w")})
    write({"v1/agent.py": AGENT.format(body)})
    assert actions("v1/agent.py:Agent")[0] == signal.SIGINT


def test_a_folder_of_data_hides_no_module():
    write({"v1/config/table.csv": "", "config.py": "ACTION = 8"})
    write({"v1/agent.py": AGENT.format(WAYS["late"])})
    assert actions("v1/agent.py:Agent")[0] == 8


def test_a_package_that_pip_put_in_a_folder_of_the_users_is_loaded_once():
    write({"v1/tool.py": "calls = iter(range(99))", "v1/tool-1.dist-info/RECORD": "tool.py,,\n"})
    write({"v1/agent.py": AGENT.format("import tool; action = next(tool.calls)")})
    try:
        assert actions("v1/agent.py:Agent", "v1/agent.py:Agent") == [4, 5]
    finally:
        del sys.modules["tool"]


@pytest.mark.parametrize(("place", "moves"), [("elsewhere", [4, 5]), ("v1", [2, 2])])
def test_an_editable_install_is_loaded_once_unless_it_holds_the_file(place, moves, monkeypatch):
    write({f"{place}/tool.py": "calls = iter(range(99))", "site/tool.pth": f"../{place}\n"})
    write({"v1/agent.py": AGENT.format("import tool; action = next(tool.calls)")})
    monkeypatch.setattr(site, "getusersitepackages", lambda: str(Path("site").absolute()))
    monkeypatch.setattr(module_search, "_editable_folders", _editable_folders.__wrapped__)
    monkeypatch.syspath_prepend(Path(place).absolute())
    try:
        assert actions("v1/agent.py:Agent", "v1/agent.py:Agent") == moves
    finally:
        sys.modules.pop("tool", None)


def test_each_live_function_has_its_own_neighbours(callers_config):
    versions("late")
    for number in (1, 2):
        source = "def measure(a, b):\n    import config\n    return config.ACTION / 10"
        write({f"v{number}/device.py": source})
        live = {"kind": "live", "function": f"v{number}/device.py:measure", "actions": [3, 3]}
        result = unspoken.run({"environment": live}, leader="v1/agent.py:Agent", **KEYS)
        assert result.reward[0] == pytest.approx(3 * number / 10)


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_gymnasium_finds_the_neighbour_that_an_entry_point_names(callers_config):
    versions("late")
    maker = """
import gymnasium
gymnasium.register("Neighbour-v0", entry_point="paying:Paying")
def make():
    return gymnasium.make("Neighbour-v0")
"""
    paying = """
import gymnasium
class Paying(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(4)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action):
        import config
        return 0, config.ACTION / 10, False, False, {}
"""
    for number in (1, 2):
        write({f"v{number}/maker.py": maker, f"v{number}/paying.py": paying})
        gym = {"kind": "gym", "function": f"v{number}/maker.py:make", "horizon": 1, "range": [0, 1]}
        result = unspoken.run({"environment": gym}, team="random", **KEYS)
        assert result.reward[0] == pytest.approx(3 * number / 10)


def test_threads_keep_their_own_modules_and_hand_no_folder_to_a_new_process():
    versions("late")
    path = search_path()

    def seen(number):
        scope = scope_for(f"v{number}/agent.py:Agent", None)
        found = {scope.call(importlib.import_module, "config").ACTION for _ in range(2000)}
        return found, scope.call(search_path)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(seen, (1, 2))) == [({1}, path), ({2}, path)]


def test_a_users_thread_may_import_between_two_steps_of_a_role():
    versions("late")
    found = []
    with sole_role():
        scope_for("v1/agent.py:Agent", None)
        thread = threading.Thread(target=lambda: found.append(importlib.import_module("config")))
        thread.start()
        thread.join()
    assert (found[0].ACTION, "config" in sys.modules) == (1, False)


def test_ctrl_c_at_any_line_leaves_the_callers_modules_in_place(callers_config):
    versions("late")
    scope, path = scope_for("v1/agent.py:Agent", None), list(sys.path)
    assert scope.call(importlib.import_module, "config").ACTION == 1
    countdown = interruptions = 0

    def interrupt(frame, event, _):
        nonlocal countdown
        if frame.f_code.co_name in ("_enter", "leave") and (countdown := countdown - 1) == 0:
            raise KeyboardInterrupt
        return interrupt

    while countdown == 0:
        countdown, tracer = interruptions + 1, sys.gettrace()
        sys.settrace(interrupt)
        try:
            scope.call(int)
        except KeyboardInterrupt:
            interruptions += 1
        finally:
            sys.settrace(tracer)
        assert (sys.modules["config"], sys.path) == (callers_config, path)
        assert scope.call(importlib.import_module, "config").ACTION == 1
    assert interruptions > 20
