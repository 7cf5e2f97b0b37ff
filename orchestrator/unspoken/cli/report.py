"""`unspoken report`."""

from pathlib import Path

import click

from unspoken.cli import options


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--out",
    type=options.PATH,
    help="A folder, or an .html file.  [default: a new folder under runs/]",
)
def report(folders: tuple[Path, ...], out: Path | None) -> None:
    """Compare runs or sweeps on one page, and print its path.

    Each figure is also saved as SVG, PDF and PNG, with its numbers as CSV.
    """
    from unspoken.report import write_comparison

    click.echo(click.format_filename(write_comparison(folders, out)))
