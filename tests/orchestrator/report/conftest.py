import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import unspoken

# What is wrong with the layout: a page wider than its window, and text cut off or overwritten.
FLAWS = """() => {
  const flaws = [], root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) flaws.push("the page scrolls sideways");
  for (const svg of document.querySelectorAll("figure > svg")) {
    const frame = svg.getBoundingClientRect(), name = svg.parentNode.dataset.chart;
    const texts = [...svg.querySelectorAll("text")].filter(text => text.firstChild);
    const boxes = texts.map(text => text.getBoundingClientRect());
    if ([...svg.querySelectorAll("path")].some(path => /nan|inf/.test(path.getAttribute("d"))))
      flaws.push(`${name}: a path is broken`);
    boxes.forEach((a, i) => {
      const words = texts[i].firstChild.data, shared = (b, from, to) =>
        Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
      if (shared(frame, "left", "right") < a.width - 2 ||
          shared(frame, "top", "bottom") < a.height - 2)
        flaws.push(`${name}: "${words}" is cut off`);
      if (boxes.slice(0, i).some(b => shared(b, "left", "right") > 3 &&
                                      shared(b, "top", "bottom") > 3))
        flaws.push(`${name}: "${words}" lies on other text`);
    });
  }
  return flaws;
}"""


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    """Open a page, and check that it stands alone and is laid out well, narrow and wide."""
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def open_page(path):
        requests.clear()
        page.goto(path.resolve().as_uri())
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(FLAWS) == []
        assert (requests, complaints) == ([page.url], [])
        return page

    yield open_page
    page.close()


@pytest.fixture(scope="session")
def run():
    """A small run in this process."""

    def run(scenario="needle", settings=None, **keys):
        keys = {"episodes": 200, "replicas": 6, "seed": 1, "in_process": True} | keys
        return unspoken.run(scenario, settings, **keys)

    return run


@pytest.fixture(scope="session")
def stopped():
    """A result as it would be had its run been stopped after so many points of its curves."""

    def stopped(result, points):
        old = result.outcome
        episodes = int(old.points[points - 1]) if points else 0
        outcome = replace(
            old,
            facts=replace(old.facts, episodes=episodes),
            totals=old.totals * episodes / result.episodes,
            points=old.points[:points],
            mean=old.mean[:, :points],
            variance=old.variance[:, :points],
            plays=old.plays * (old.window_ends <= episodes)[:, None, None],
            late_plays=np.zeros_like(old.late_plays),
            latency=old.latency * bool(points),
        )
        return replace(result, outcome=outcome)

    return stopped


@pytest.fixture(scope="session")
def awkward():
    """Labels that HTML, mathtext, a spreadsheet, XML or a terminal would act on."""
    return [
        "<img src=x onerror=f()>",
        "$\\frac{1}{$ & $x_$",
        "=SUM(A1:A9)",
        "_配位子の名前がとても長い場合",
        "{{ 7 * 7 }}\x1b[2J مرحبا",
        *(f"WIDE WORDS BEFORE THE ONLY DIFFERENCE, {n}, AND MANY MORE AFTER IT" for n in (1, 2)),
    ]
