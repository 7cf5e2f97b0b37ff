"""Python is made to look as it does on Windows, as far as this project could tell."""

import subprocess
import sys
from pathlib import Path

import pytest

WINDOWS = """
import errno, fcntl, os, signal, subprocess, sys, types, psutil

def locking(descriptor, mode, length):
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise PermissionError(errno.EACCES, "locked") from None

def open_no_folder(path, flags, *more, open=os.open, **options):
    if flags == os.O_RDONLY and os.path.isdir(path):
        raise PermissionError(errno.EACCES, "Permission denied")
    return open(path, flags, *more, **options)

os.open = open_no_folder
sys.modules.update(fcntl=None, resource=None, termios=None)
sys.modules["msvcrt"] = types.SimpleNamespace(locking=locking, LK_NBLCK=2)
for name in "HUP ALRM KILL STOP CONT TSTP TTIN TTOU USR1 PIPE".split():
    delattr(signal, "SIG" + name)
for name in "killpg getpgid setsid O_ASYNC O_DIRECTORY fdatasync sched_setaffinity".split():
    vars(os).pop(name, None)
"""
COMMAND = "from unspoken.cli import main; main()"
RUN = ("run", "needle", "--episodes=20", "--replicas=2", "--out=out")


def python(code, *arguments, status=0):
    command = [sys.executable, "-c", WINDOWS + code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=180)
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.slow
def test_a_run_in_processes_is_refused_and_one_in_process_is_run_loaded_and_reported():
    assert "Usage" in python(COMMAND, "--help").stdout
    assert "run with --in-process" in python(COMMAND, *RUN, status=2).stderr
    python(COMMAND, *RUN, "--in-process")
    assert python("import unspoken; print(unspoken.load('out').episodes)").stdout == "20\n"
    python(COMMAND, "report", "out", "--out=page.html")
    assert "needle" in Path("page.html").read_text()


def test_a_folder_is_still_held_by_one_run_at_a_time(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = """
from pathlib import Path
from unspoken.results.folder_lock import locked
with locked(Path()):
    print("free")
with locked(Path()):
    print("free again")
    with locked(Path()):
        print("shared")
"""
    done = python(code, status=1)
    assert done.stdout == "free\nfree again\n"
    assert "is in use by a run" in done.stderr
