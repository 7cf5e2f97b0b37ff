"""A sweep's folder. It keeps each part as it arrives, and so knows what is still missing.

sweep.json          each combination's settings, folder and fingerprint; the seed that was drawn
run-0001/ ...       ordinary run folders; until one is whole, its finished parts in parts/
earlier/            runs that are stale or no longer in the sweep, until they are wanted again
sweep.csv, sweep-curves.csv, report.html, figures/

A run's folder is named by a number alone, since a leader may be handed a path within it.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import msgspec

from unspoken.launch.resume import is_current
from unspoken.results.description import FORMAT, adopt_arrays, storable
from unspoken.results.folder import Folder, new_folder
from unspoken.results.run_result import RunResult
from unspoken.results.sweep_listing import LISTING, ListedRun, Listing, read_listing
from unspoken.scenario.resolve import fresh_seed
from unspoken.sweeps.grid import written
from unspoken.sweeps.jobs import Job, RequestBuilder, Task
from unspoken.sweeps.parts import merged
from unspoken.sweeps.worker import PartResult
from unspoken_environment.outcome import Outcome
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import replacing, sync_folder, write_text, writing

TABLE, CURVES, PAGE = "sweep.csv", "sweep-curves.csv", "report.html"


class Store:
    def __init__(self, path: Path, scenario: str) -> None:
        """Read what is there, and change nothing yet."""
        self.path, self._scenario = path, scenario
        self._file, self._earlier = path / LISTING, path / "earlier"
        self._listing = self._read() or Listing(FORMAT, scenario, fresh_seed())
        self._names: dict[Job, str] = {}
        self._fingerprints: dict[Job, str] = {}
        self._parts: dict[Job, set[range]] = defaultdict(set)
        self.seed = self._listing.seed

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep any other sweep out. A folder that this made is removed again if it stays empty."""
        made = [one for one in (self.path, *self.path.parents) if not os.path.lexists(one)]
        if self._read() is None:
            new_folder(self.path, "")
        with Folder(self.path).locked():
            self._listing = self._read() or self._listing
            try:
                yield
            finally:
                with suppress(OSError):
                    for folder in made:
                        folder.rmdir()

    def match(self, jobs: Sequence[Job], builder: RequestBuilder) -> dict[Job, RunResult]:
        """Give each job the folder that it had, or a new one. Return the results that are there."""
        known: dict[str, list[str]] = defaultdict(list)
        for listed in self._listed_runs():
            known[listed.fingerprint].append(listed.folder)
        taken = {listed.folder for listed in self._listed_runs()}
        taken |= {one.name for one in (*self.path.glob("run-*"), *self._earlier.glob("run-*"))}
        fresh = (name for number in count(1) if (name := f"run-{number:04}") not in taken)
        results, releases = {}, self._releases()
        for job in jobs:
            names: list[str] = []
            for release, mode in product([None, *releases], job.modes):
                found = known[job.fingerprint(mode, release)]
                if found and (
                    release is None or is_current(builder.resolve(job.source), self._find(found[0]))
                ):
                    names, self._fingerprints[job] = found, job.fingerprint(mode)
                    break
            name = self._names[job] = names.pop(0) if names else next(fresh)
            place = self._find(name).path
            if result := _finished(Folder(place)):
                results[job] = replace(result, folder=self.path / name)
            else:
                self._fingerprints[job] = job.fingerprint(job.modes[0])
                self._parts[job] = set(_whole_parts(place, job.replicas))
        return results

    def arrange(self, complete: bool) -> int:
        """List the matched jobs and bring their folders here. Return how many were set aside.

        The list is written first, and the folders follow it, so a crash between does no harm.
        """
        runs = [
            ListedRun(name, written(job.settings), self._fingerprints[job])
            for job, name in self._names.items()
        ]
        wanted = set(self._names.values())
        others = [listed for listed in self._listed_runs() if listed.folder not in wanted]
        leaving = [listed.folder for listed in others if (self.path / listed.folder).exists()]
        earlier = [e for e in others if e.folder in leaving or (self._earlier / e.folder).exists()]
        with writing(self.path):
            if runs != self._listing.runs or not complete:
                for name in (TABLE, CURVES, PAGE):  # They follow from the runs.
                    (self.path / name).unlink(missing_ok=True)
            self._listing = msgspec.structs.replace(self._listing, runs=runs, earlier=earlier)
            write_text(self._file, msgspec.json.format(msgspec.json.encode(self._listing)).decode())
            for name in leaving:
                self._earlier.mkdir(exist_ok=True)
                (self.path / name).rename(self._earlier / name)
            for name in wanted:
                if (self._earlier / name).exists() and not (self.path / name).exists():
                    (self._earlier / name).rename(self.path / name)
        for folder in (self._earlier, self.path):
            sync_folder(folder)
        return len(leaving)

    def folder_of(self, job: Job) -> Path:
        return self.path / self._names[job]

    def parts_of(self, job: Job) -> set[range]:
        """Return the job's parts that are stored already."""
        return self._parts[job]

    def missing_replicas(self, job: Job) -> int:
        """How many replicas are in none of its kept parts."""
        return len(job.replicas) - sum(map(len, self._parts[job]))

    def keep(self, job: Job, part: range, part_result: PartResult) -> None:
        """Keep any part but a run's last."""
        part_result.outcome.write(_part_file(self.folder_of(job), part))
        self._parts[job].add(part)

    def finish(self, task: Task, part_result: PartResult) -> RunResult:
        """Write a run's folder, given its last part. Threads may each finish a different run."""
        job, part = task.job, task.part
        place, parts = self.folder_of(job), self._parts[job]
        for name, (mode, content) in part_result.files.items():
            with replacing(place / name, mode) as file:
                file.write(content)
        outcomes = {one.start: Outcome.read(_part_file(place, one)) for one in parts}
        outcomes[part.start] = part_result.outcome
        outcome, folder = merged([outcomes[start] for start in sorted(outcomes)]), Folder(place)
        outcome.write(folder.outcome_file)
        description = replace(
            task.description, versions=part_result.versions, folder=str(place.resolve())
        )
        with writing(place):
            source, description = adopt_arrays(job.source, description, job.scratch, place)
        folder.begin(source.table, description)
        result = folder.write_results(
            RunResult(storable(source.table), description, outcome), page=None
        )
        shutil.rmtree(place / "parts", ignore_errors=True)
        return result

    def _find(self, name: str) -> Folder:
        return Folder(self.path / name if (self.path / name).exists() else self._earlier / name)

    def _releases(self) -> list[str]:
        """Return the releases of unspoken that made any of the runs here."""
        releases = set()
        for listed in self._listed_runs():
            with suppress(InputError, KeyError):
                releases.add(self._find(listed.folder).description().versions["unspoken"])
        return sorted(releases)

    def _listed_runs(self) -> list[ListedRun]:
        return [*self._listing.runs, *self._listing.earlier]

    def _read(self) -> Listing | None:
        listing = read_listing(self.path)
        if listing and listing.scenario != self._scenario:
            raise InputError(f"{self.path} holds a sweep of {listing.scenario}; name a new folder")
        return listing


def _finished(folder: Folder) -> RunResult | None:
    """A run that was cut short or damaged is made again."""
    with suppress(InputError):
        if not folder.description().partial:
            return folder.load()
    return None


def _part_file(place: Path, part: range) -> Path:
    return place / "parts" / f"{part.start}-{part.stop}.npz"


def _whole_parts(place: Path, replicas: range) -> Iterator[range]:
    """Yield the stored parts that can be read and do not overlap, but never a run's last."""
    found = []
    for file in place.glob("parts/*-*.npz"):
        with suppress(ValueError):
            start, stop = map(int, file.stem.split("-"))
            if len(Outcome.read(file).digests) == stop - start:
                found.append((start, stop))
    reached, left = replicas.start, len(replicas)
    for start, stop in sorted(found):
        if reached <= start and stop <= replicas.stop and stop - start < left:
            reached, left = stop, left - (stop - start)
            yield range(start, stop)
