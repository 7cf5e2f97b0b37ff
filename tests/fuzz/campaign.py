"""Fuzzes one reader for some CPU time, under a memory cap, and lists each distinct failure.

PYTHONPATH=tests python -m fuzz.campaign scenarios --seconds 120
PYTHONPATH=tests python -m fuzz.campaign scenarios --first SEED --count 1
"""

import argparse
import faulthandler
import io
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import chdir, redirect_stderr
from itertools import takewhile

from fuzz.targets import TARGETS
from unspoken_runtime.errors import InputError, RunError

MEMORY_CAP = 4 * 2**30
SLOWEST_TRIAL_S = 60
"""Of CPU time. A trial may have to compile kernels."""


def attempt(trial, seed):
    """Return how the input was met. Anything but a result or a clear refusal is raised."""
    try:
        with redirect_stderr(io.StringIO()):
            trial(random.Random(seed))
    except (InputError, RunError) as error:
        if "Traceback" in str(error):  # A built-in learner broke, and was reported as a user's is.
            raise
        return "refused"
    return "accepted"


def _give_up(*_):
    raise TimeoutError(f"one input took {SLOWEST_TRIAL_S} s")


def campaign(trial, seeds):
    counts, places = Counter(), set()
    signal.signal(signal.SIGPROF, _give_up)
    for seed in seeds:
        signal.setitimer(signal.ITIMER_PROF, SLOWEST_TRIAL_S)
        try:
            counts[attempt(trial, seed)] += 1
        except Exception as error:
            counts["failed"] += 1
            last = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (type(error), last.filename, last.lineno)) not in places:
                places.add(place)
                print(f"seed {seed}: {traceback.format_exc(limit=-3)[-1500:]}", flush=True)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=120, help="of CPU time")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10**9, help="the most inputs")
    given = parser.parse_args()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        trial, until = TARGETS[given.target](), time.process_time() + given.seconds
        seeds = range(given.first, given.first + given.count)
        counts = campaign(trial, takewhile(lambda _: time.process_time() < until, seeds))
    print(given.target, dict(counts))
    sys.exit(counts["failed"] > 0)
