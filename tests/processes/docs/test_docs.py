"""Runs the manual. `sh` and `python` blocks are run in order; `console` blocks are only shown.

A block whose first line is a comment of just a file name is saved under that name.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w./-]+\.\w+)\n")


def name_of(page):
    return page.name


def script_of(page):
    """One Python program that does all that the page shows."""
    lines = ["import pathlib, subprocess"]
    for language, text in BLOCK.findall(page.read_text()):
        if named := FILE_NAME.match(text):
            content = text[named.end() :] if language == "csv" else text
            lines.append(f"pathlib.Path({named[1]!r}).write_text({content!r})")
        elif language == "sh":
            lines.append(f"subprocess.run(['bash', '-ec', {text!r}], check=True)")
        elif language == "python":
            lines.append(text)
    return "\n".join(lines) if len(lines) > 1 else None


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(script_of, PAGES)), ids=name_of)
def test_every_command_on_a_page_runs(page):
    for folder in ("examples", "benchmarks"):
        Path(folder).symlink_to(ROOT / folder)
    Path("the_page.py").write_text(script_of(page))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [sys.executable, "the_page.py"],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_on_a_page_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
