import subprocess
import sys
from pathlib import Path

CALLEE = """
from unspoken_protocol.kernels import inlined

@inlined
def answer():
    return {}
"""
CALLER = """
from callee import answer
from unspoken_protocol.kernels import kernel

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
