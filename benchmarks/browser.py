"""The browser.

`kenning ui` on the 20,000 pages of [Documents](#documents), in headless Chromium. A time runs from
asking for a view until it has loaded, or a graph has been drawn, in medians of 7 different pages.
"""

import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator

from documents import fill, key
from measuring import KENNING, Inputs, MissingInputError, empty_project, measure
from playwright.sync_api import Page, sync_playwright
from reporting import duration, table

RUNS = 7
VIEWS = {
    "Recall, with reasons": "/?q={word}",
    "A page": "/page?name={key}",
    "The graph's first view": "/graph",
    "The graph, two steps from a page": "/graph?node=page:{key}&depth=2",
    "The graph, three steps": "/graph?node=page:{key}&depth=3",
    "Lint": "/lint",
}


def seconds_to_show(page: Page, address: str) -> float:
    started = time.perf_counter()
    assert page.goto(address).ok
    if "/graph" in address:
        page.wait_for_selector("[data-drawn]")
    return time.perf_counter() - started


def rows(link: str, words: list[str], chromium: str) -> Iterator[list[str]]:
    root = link.replace("/?token=", "/")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        page.goto(link)
        for name, pattern in VIEWS.items():
            paths = [pattern.format(word=words[100 + n], key=key(400 + n)) for n in range(RUNS)]
            seconds = statistics.median(seconds_to_show(page, root + path) for path in paths)
            yield [name, duration(seconds)]


def figures(inputs: Inputs) -> Iterator[str]:
    if (chromium := shutil.which("chromium")) is None:
        raise MissingInputError("chromium on PATH")
    with empty_project() as project:
        words = fill(project)
        time.sleep(2)  # a file is read again until its time has settled
        measure([KENNING, "init", "--pages", "."], project)
        command = [KENNING, "ui", "--no-open"]
        with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as server:
            try:
                link = server.stdout.readline().split()[-1]
                yield table(["View", "Time"], list(rows(link, words, chromium)))
            finally:
                server.terminate()
