import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CALLEE = """
from unspoken_runtime.kernels import inlined

@inlined
def answer():
    return {}
"""
CALLER = """
from callee import answer
from unspoken_runtime.kernels import kernel

@kernel
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()))
"""


def test_a_kernel_comes_from_the_cache_until_a_function_that_it_calls_is_edited(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    Path("caller.py").write_text(CALLER)
    printed = []
    for answer in (1, 1, 2):
        Path("callee.py").write_text(CALLEE.format(answer))
        printed.append(subprocess.check_output([sys.executable, "-B", "caller.py"], text=True))
    assert printed == ["1 0\n", "1 1\n", "2 0\n"]


def ask(**variables):
    """Return the kernel's answer, and whether it came from the cache."""
    Path("caller.py").write_text(CALLER)
    Path("callee.py").write_text(CALLEE.format(7))
    command = [*variables.pop("prefix", ()), sys.executable, "-B", "caller.py"]
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"} | variables
    answer, hits = subprocess.check_output(command, text=True, env=environment).split()
    return int(answer), hits == "1"


def cached():
    return {file: file.read_bytes() for file in Path("cache").rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "tear",
    [lambda _: b"", lambda _: b"garbage" * 99, lambda old: old[:600] + bytes(600) + old[1200:]],
    ids=["empty", "garbage", "a hole"],
)
def test_a_torn_entry_costs_one_compile_and_heals(tear):
    ask()
    for file, content in cached().items():
        file.write_bytes(tear(content))
    assert [ask(), ask()] == [(7, False), (7, True)]


def test_a_kernel_runs_where_no_cache_can_be_made():
    for name in ("cache", "__pycache__"):  # Unlike a missing permission, this stops root too.
        Path(name).touch()
    assert ask(XDG_CACHE_HOME=str(Path("cache").absolute())) == (7, False)


def test_a_full_cache_costs_a_compile_until_there_is_room():
    no_room = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh"]
    assert [ask(prefix=no_room), ask(), ask()] == [(7, False), (7, False), (7, True)]


def test_two_kinds_of_processor_write_no_file_in_common():
    ask()
    native = cached()
    shutil.rmtree("cache")  # As when both begin at once, and neither sees the other's entry.
    ask(NUMBA_CPU_NAME="generic")
    assert native
    assert not native.keys() & cached().keys()
    assert [ask(), ask(NUMBA_CPU_NAME="generic")] == [(7, False), (7, True)]
