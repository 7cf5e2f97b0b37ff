"""A leader and a follower learn together, and the leader never hears from the follower.

import unspoken

result = unspoken.run("needle", team="paper", episodes=5000)
print(result.regret.mean())
"""

import importlib
from typing import TYPE_CHECKING, Any

from unspoken_runtime.errors import InputError, RunError

if TYPE_CHECKING:
    from unspoken.api import load, resume, run
    from unspoken.conformance import Verdict, check
    from unspoken.interop.aec import aec_env
    from unspoken.report.result import Result
    from unspoken.sweeps import Sweep, sweep

__all__ = [
    "InputError",
    "Result",
    "RunError",
    "Sweep",
    "Verdict",
    "aec_env",
    "check",
    "load",
    "resume",
    "run",
    "sweep",
]

_MODULES = {
    "Result": "report.result",
    "Sweep": "sweeps",
    "Verdict": "conformance",
    "aec_env": "interop.aec",
    "check": "conformance",
    "load": "api",
    "resume": "api",
    "run": "api",
    "sweep": "sweeps",
}


def __getattr__(name: str) -> Any:
    # On demand, so that `--help` is quick and an agent's command loads no other role's code.
    if name not in _MODULES:
        raise AttributeError(f"module 'unspoken' has no attribute {name!r}")
    return getattr(importlib.import_module(f"unspoken.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__  # For tab completion, which cannot see what is loaded on demand.
