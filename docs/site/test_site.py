"""The built site, as a reader meets it in a browser. Run `make docs` first."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from matplotlib import pyplot
from playwright.sync_api import expect, sync_playwright

SITE = Path(__file__).parents[2] / "build/site"
REFERENCE = sorted(path.name for path in SITE.glob("docs/reference/*.html"))
PHONE = {"width": 390, "height": 800}
# Chromium's own services have nothing to do with the site.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SELECTED = """block => {
    getSelection().selectAllChildren(block);
    return getSelection().toString();
}"""
SENTENCES = """article => {
    const copy = article.cloneNode(true);
    copy.querySelectorAll(".math, pre").forEach(node => node.remove());
    return copy.textContent;
}"""


@pytest.fixture(scope="module")
def visit():
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=SITE)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on the path."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        permissions = ["clipboard-read", "clipboard-write"]
        page = browser.new_page(viewport=PHONE, permissions=permissions)
        page.set_default_timeout(120_000)

        def visit(address):
            page.goto(f"http://127.0.0.1:{server.server_port}/{address}")
            page.evaluate("MathJax.startup.promise")
            return page

        yield visit
    server.shutdown()


def search(visit, words):
    page = visit(f"search.html?q={words}")
    page.locator(".search-summary", has_text="Search finished").wait_for()
    page.wait_for_load_state("networkidle")  # each snippet is fetched by itself
    return page


@pytest.mark.parametrize("name", REFERENCE)
def test_a_page_of_the_reference(name, visit, tmp_path, monkeypatch):
    """Its formulas are typeset, its entries link to a guide, and each example runs as copied."""
    monkeypatch.chdir(tmp_path)
    page = visit(f"docs/reference/{name}")
    assert page.locator("mjx-merror").all_inner_texts() == []
    assert page.locator(".highlight-none").all_inner_texts() == []
    assert re.findall(r".*(?:[‖^]|<=|>=).*", page.locator("article").evaluate(SENTENCES)) == []
    entries = page.locator("section > dl.py").count()
    assert page.get_by_text("In the manual:").count() == entries > 0
    for entry in page.locator("dl.py > dd:has(> .doctest)").all():
        selected, copied = [], []
        for block in entry.locator("> .doctest").all():
            selected.append(block.locator("pre").evaluate(SELECTED))
            expect(block.locator(".copybtn")).not_to_have_css("opacity", "0")
            block.locator(".copybtn").dispatch_event("click")
            copied.append(page.evaluate("navigator.clipboard.readText()"))
        assert "".join(selected).split() == "".join(copied).split()
        exec("\n".join(copied), {})
        pyplot.close("all")


def test_each_name_in_the_overview_is_a_link(visit):
    names = visit("docs/api.html").locator("section section td:first-child")
    assert names.locator("a > code").count() > 100
    # A type alias has no entry of its own.
    assert names.locator("p > code").all_inner_texts() == ["FilterLike", "KernelLike"]


def test_no_page_shows_a_warning_or_a_path():
    assert [page.name for page in SITE.rglob("*.html") if "site-packages" in page.read_text()] == []


def test_each_block_of_the_tutorial_shows_its_output(visit):
    page = visit("docs/tutorial.html")
    cells = page.locator(".cell:has(.cell_input)")
    assert cells.count() == cells.filter(has=page.locator(".output.stream")).count() > 0
    expect(page.locator(".output.stream", has_text="is benign here")).to_have_count(1)


@pytest.mark.parametrize("words", ["sandwich", "basis pursuit", "square-root", "dual norm"])
def test_no_snippet_holds_latex(words, visit):
    snippets = search(visit, words).locator("p.context").all_inner_texts()
    assert len(snippets) > 3
    assert [each for each in snippets if "\\" in each] == []


@pytest.mark.parametrize(
    ("words", "guide"),
    [("cross-validation", "assess"), ("noise level", "solvers"), ("Fourier", "signals")],
)
def test_the_search_finds_the_guide(words, guide, visit):
    first = search(visit, words).locator("ul.search > li > a").all()[:3]
    assert any(f"docs/{guide}.html" in link.get_attribute("href") for link in first)


@pytest.mark.parametrize(
    "address",
    ["index.html", "docs/tutorial.html", "docs/explanation.html", "notebooks/04_sandwich.html"],
)
def test_a_figure_opens_at_full_size(address, visit):
    page = visit(address)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.locator("article img").count() == page.locator("article a > img").count()
    page.locator("article img").first.click()
    page.wait_for_url(re.compile(r"\.png$"))
    assert page.locator("img").evaluate("image => image.naturalWidth") > PHONE["width"]


@pytest.mark.parametrize(
    ("module", "name", "homonym"),
    [("theory", "predict_risk", "spectral.Ridge"), ("fsd", "Admissibility", "experiments.load")],
)
def test_a_word_is_not_linked_to_its_homonym(module, name, homonym, visit):
    page = visit(f"docs/reference/interpolants.{module}.html")
    entry = page.locator(f'dl:has(> dt[id="interpolants.{module}.{name}"])')
    assert homonym.partition(".")[2] in entry.inner_text()
    assert entry.locator(f'a[href$="{homonym}"]').count() == 0
