import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

import unspoken


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 2 MB. It is mounted in a namespace, which ends with its one process."""
    (place := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=2m small "$0" && echo up && exec cat'
    command = ["unshare", "--mount", "sh", "-c", script, place]
    try:
        keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except FileNotFoundError:
        pytest.skip("a mount namespace needs Linux and its `unshare`")
    with keeper:
        if not keeper.stdout.readline():
            pytest.skip("not allowed to mount a file system")
        yield Path(f"/proc/{keeper.pid}/root{place}")


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_run_resumes_once_there_is_room(slow_run, small_disk):
    slow_run.write()
    slow_run.out, ballast = small_disk / "out", small_disk / "ballast"
    with slow_run.under_way() as supervisor:
        with ballast.open("wb", buffering=0) as file:
            while supervisor.poll() is None:  # The run frees room whenever it drops a checkpoint.
                with suppress(OSError):
                    file.write(bytes(2**21))
                with suppress(subprocess.TimeoutExpired):
                    supervisor.wait(0.01)
        messages = slow_run.ending(supervisor, status=1)
    assert f"error: cannot write {slow_run.out}" in messages
    assert "No space left on device" in messages
    assert "Traceback" not in messages

    ballast.unlink()
    result = unspoken.resume(slow_run.out)
    assert result.summary()["resumed_from"] >= 100
    assert result.digests == slow_run.clean().digests
