"""The report, in a real browser."""

import os
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import mlf
from mlf.metrics import NINE, bootstrap_intervals
from mlf.workflows.report import page as report
from tests.support import call, news, unavailable

HOSTILE_LABELS = {
    "grain": "<script>window.ran = 1</script>",
    "crude oil": '"></title></svg><img src=x.png onerror="window.ran = 1">',
    "money": "{{ 7 * 7 }} &amp; \u202e\x1b",
}
HOSTILE_TEXT = "</blockquote><iframe src=x.html></iframe><style>*{display:none}</style>"


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("there is no Chromium on the PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("Playwright is not installed")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        # Chromium's sandbox cannot start as root.
        yield playwright.chromium.launch(executable_path=path, chromium_sandbox=not is_root)


@pytest.fixture(scope="module")
def run():
    def renamed(pairs):
        return [(text, [HOSTILE_LABELS.get(k, k) for k in labels]) for text, labels in pairs]

    test = [*news(80, seed=1), (f"{HOSTILE_TEXT} wheat barley harvest silo bushel", ["money"])]
    return mlf.train(renamed(news(300)), test=renamed(test), jobs=1, keep_texts=True)


@pytest.fixture(scope="module")
def address(run, tmp_path_factory):
    mlf.save(run, folder := tmp_path_factory.mktemp("report") / "run")
    call("report", folder)
    return (folder / "report.html").as_uri()


@pytest.fixture
def opened(browser, address):
    """Open the page, and check afterwards that it asked for nothing and raised nothing."""
    requests, complaints, pages = [], [], []

    def open_page(**options):
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", partial(list.append, complaints))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert set(requests) == {address}
    assert complaints == []


def column(page, number):
    return page.locator(f"#labels tbody tr:visible > :nth-child({number})").all_inner_texts()


def test_the_nine_metrics_have_their_intervals(opened, run):
    page = opened()
    intervals = bootstrap_intervals(run.evaluation.truth, run.evaluation.predicted)
    for key in NINE:
        value, low, high = (f"{100 * x:.1f}" for x in (run.metrics[key], *intervals[key]))
        assert page.locator(f"#{key} dd").inner_text().split() == [value, f"{low}–{high}"]


def test_the_table_sorts_by_mouse_and_keyboard_and_filters(opened):
    page = opened()
    before = dict(zip(column(page, 1), column(page, 8), strict=True))
    counts = sorted(before.values(), key=int)
    assert counts != sorted(counts)  # As text they would sort otherwise.
    heading = page.get_by_role("button", name="In training")
    heading.click()
    assert column(page, 8) == counts[::-1]
    heading.press("Enter")
    assert column(page, 8) == counts
    assert page.locator("th[aria-sort=ascending]").inner_text() == "In training"
    assert dict(zip(column(page, 1), column(page, 8), strict=True)) == before

    page.get_by_role("button", name="Label").click()
    assert column(page, 1)[-2:] == ["007", "日本語"]
    page.get_by_role("searchbox").fill("SCRIPT")
    assert column(page, 1) == [HOSTILE_LABELS["grain"]]
    assert page.get_by_role("status").inner_text() == "1 of 5 shown."


def test_hostile_labels_and_texts_stay_text_even_without_the_policy(opened):
    page = opened(bypass_csp=True)
    assert page.evaluate("window.ran") is None
    assert page.locator("img, iframe, script, style").count() == 2
    assert set(column(page, 1)) >= {
        HOSTILE_LABELS["grain"],
        HOSTILE_LABELS["crude oil"],
        r"{{ 7 * 7 }} &amp; \u202e\x1b",
    }
    assert HOSTILE_TEXT in page.locator("#mistakes").inner_text()
    assert HOSTILE_LABELS["grain"] in page.locator("#confusions").inner_text()
    assert HOSTILE_LABELS["crude oil"] in page.locator("#frequency svg").text_content()


def test_it_fits_a_phone_and_reads_without_scripts(opened):
    page = opened(viewport={"width": 360, "height": 700}, java_script_enabled=False)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(column(page, 1)) == 5
    assert page.locator("#labels tbody th").first.bounding_box()["width"] > 150
    assert page.get_by_role("searchbox").count() == 0
    assert page.get_by_role("img", name="precision against recall").is_visible()


def test_no_column_of_the_review_and_depth_tables_is_cut_off(browser):
    pairs = [(text, [f"News > {k}" for k in labels]) for text, labels in news(300)]
    page = browser.new_page(offline=True)
    page.set_content(report.render_report(mlf.train(pairs, jobs=1), "run", ""))
    tables = page.locator(":is(#promises, #tree) .scroll:has(table)")
    assert tables.count() == 2
    for width in (1300, 1024, 900, 768, 390, 360):
        page.set_viewport_size({"width": width, "height": 800})
        cut = tables.evaluate_all("all => all.map(each => each.scrollWidth - each.clientWidth)")
        assert cut == [0, 0], width
    page.close()


def test_the_page_stays_light_however_many_labels_and_mistakes(run, monkeypatch):
    monkeypatch.setattr(report, "MAX_LABEL_ROWS", 100)
    rng, size, width = np.random.default_rng(0), 2000, 1000
    ranked = rng.integers(width, size=(size, 1))
    true = np.where(rng.random((size, 1)) < 0.5, ranked, rng.integers(width, size=(size, 1)))
    truth, predicted = (csr_matrix(labels == np.arange(width)) for labels in (true, ranked))
    names = tuple(f"label {k}" for k in range(width))
    evaluation = mlf.Evaluation(
        "test", tuple(range(size)), names, truth, predicted, ranked, rng.random((size, 1)), width
    )
    record = {**run.record, "train": {"label_counts": dict.fromkeys(names, 3)}}
    large = replace(run, evaluation=evaluation, record=record, held_out=None)
    page = report.render_report(large, "run", "")
    assert "the 100 most common of 1,000 labels" in page
    assert len(page) < 80_000
