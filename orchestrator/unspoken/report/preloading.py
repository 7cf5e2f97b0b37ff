"""Imports the libraries that a run's results need, while its roles step in other processes."""

import importlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from unspoken.results.description import Mode


@contextmanager
def preloading(mode: Mode, report: bool) -> Iterator[None]:
    """A run in this process is left alone: a thread would only take turns with it."""
    if mode == "in-process":
        yield
        return
    if report:
        import_matplotlib_if_backend_is_named()  # No role must start while the variable is hidden.
    modules = ["scipy.special", *["unspoken.report.pages"] * report]
    thread = threading.Thread(target=_import, args=modules, name="unspoken-preloading")
    thread.start()
    try:
        yield
    finally:
        thread.join()  # Two threads that import one package can each find it half made.


def import_matplotlib_if_backend_is_named() -> None:
    """matplotlib fails to load if `MPLBACKEND` names a backend that is not installed.

    Jupyter sets that variable for every command that it starts, and reports need no backend.
    """
    if "matplotlib" in sys.modules or not (backend := os.environ.get("MPLBACKEND")):
        return
    del os.environ["MPLBACKEND"]
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend


def _import(*modules: str) -> None:
    with suppress(Exception):  # The error comes again, and is reported, where the module is used.
        for module in modules:
            importlib.import_module(module)
