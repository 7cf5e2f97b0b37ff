"""The `unspoken` command. Each command imports what it needs when it runs, so `--help` is quick."""

import io
import sys
from typing import Any

import click

from unspoken.cli import audit, check, list_builtins, report, roles, run, sweep
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.process.interrupts import interruptible
from unspoken_runtime.process.standard_streams import protect_stderr, protect_stdout


class _Commands(click.Group):
    """Exit status: 0 done, 1 the run failed, 2 bad input, 130 interrupted."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        protect_stderr()
        protect_stdout()
        if isinstance(sys.stdout, io.TextIOWrapper):  # The encoding may lack a label's letters.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **options)

    @interruptible()
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, RunError, KeyboardInterrupt) as error:
            interrupted = isinstance(error, KeyboardInterrupt)
            headline = "interrupted" if interrupted else f"error: {error}"
            print(headline, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
            sys.exit(130 if interrupted else 2 if isinstance(error, InputError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="unspoken")
def main() -> None:
    """A leader and a follower learn together, and the leader never hears from the follower.

    Start with `unspoken run`, which is a demo, and `unspoken list`.
    """


for command in (
    run.run,
    run.resume,
    roles.tickets,
    roles.environment,
    roles.leader,
    roles.follower,
    sweep.sweep,
    report.report,
    audit.audit,
    check.check,
    list_builtins.list_,
):
    main.add_command(command)
