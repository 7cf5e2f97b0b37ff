"""The tables in `leader/README.md` and `follower/README.md` agree with the catalogues."""

import re
from pathlib import Path

import pytest

from unspoken.scenario.catalogues import catalogue_of

ROOT = Path(__file__).parents[2]
SEATS = ["leader", "follower"]
ROW = re.compile(r"^\| `(.+?)` \| (.+?) \| (.+) \|$", re.MULTILINE)
LINK = re.compile(r"\]\((.+?)\)")


def readme(seat):
    return (ROOT / seat / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("seat", SEATS)
@pytest.mark.parametrize(("heading", "kind"), [("Bandits", "bandit"), ("MDPs", "mdp")])
def test_a_table_has_each_learner_with_its_description_and_its_file(seat, heading, kind):
    algorithms = getattr(catalogue_of(seat), kind)
    rows = ROW.findall(readme(seat).split(f"\n## {heading}\n")[1].split("\n## ")[0])
    assert [name for name, _, _ in rows] == list(algorithms)
    for name, about, links in rows:
        assert about == algorithms[name].about
        module = algorithms[name].target.partition(":")[0]
        assert LINK.findall(links)[0].endswith(module.replace(".", "/") + ".py")


@pytest.mark.parametrize("seat", SEATS)
def test_every_link_leads_to_something_that_exists(seat):
    assert [link for link in LINK.findall(readme(seat)) if not (ROOT / seat / link).exists()] == []
