"""`unspoken audit`."""

import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from unspoken.cli import options
from unspoken.cli.printing import print_line
from unspoken_runtime.errors import RunError


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option("--run-code", is_flag=True, help="Replay users' learners too, by running their code.")
@click.option("--no-replay", is_flag=True, help="Replay no learner, not even a built-in one.")
@options.as_json
def audit(folder: Path, run_code: bool, no_replay: bool, as_json: bool) -> None:
    """Check a run that was made with --record for leaks.

    No code from the folder is run unless you pass --run-code.
    """
    from unspoken.audit.checks import audit as findings_of
    from unspoken.results.description import installed_versions
    from unspoken.results.folder import Folder

    findings = []
    for finding in findings_of(folder, replay=not no_replay, run_code=run_code):
        findings.append(finding)
        if not as_json:
            print_line(
                f"{finding.verdict:<8}{finding.check:<10}{finding.role:<12} {finding.detail}"
            )
    counts = Counter(finding.verdict for finding in findings)
    failed, skipped = counts["failed"], counts["skipped"]
    if as_json:
        listed = list(map(asdict, findings))
        print(json.dumps({"passed": not failed, "complete": not skipped, "findings": listed}))
    elif not failed:
        gap = f", but {skipped} of the {len(findings)} checks could not be made" if skipped else ""
        seats = [one.role for one in findings if (one.check, one.verdict) == ("replay", "skipped")]
        gap += f"; it did not replay the {' or the '.join(seats)}" if seats else ""
        print_line(f"the audit found no leak{gap}")
    if failed:
        error = RunError(f"the audit failed {failed} of its {len(findings)} checks")
        if (description := Folder(folder).description()).versions != installed_versions():
            used = description.releases
            error.add_note(f"the run used other releases, whose numbers may differ: {used!r}")
        raise error
