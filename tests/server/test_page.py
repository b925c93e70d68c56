import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from buscador import evaluate, read_qrels, read_topics

HOSTILE = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        if not (chromium := next(filter(None, map(shutil.which, names)), None)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium: `make browser` installs it")
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--no-proxy-server"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, serve):
    """Open an index's page. A script error, or a request to anywhere else, fails the test."""
    contexts, faults = [], []

    def start(index, width=1200, locale="es-MX", **access):
        address = str(serve(index, **access).base_url)
        contexts.append(browser.new_context(locale=locale, viewport={"width": width, "height": 800}))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith((address, "blob:")) or faults.append(sent.url))
        page.goto(address)
        return page

    yield start
    for context in contexts:
        context.close()
    assert not faults


def ask(page, text):
    page.fill("#q", text)
    page.press("#q", "Enter")


def test_markup_in_a_document_stays_text(visit, make_index):
    record = {"id": f"{HOSTILE}/1", "title": HOSTILE, "text": f"😀😀 {HOSTILE} Máquinas", HOSTILE: HOSTILE}
    page = visit(make_index(record))
    ask(page, "maquina")
    expect(page.locator(".snippet")).to_have_text(record["text"])
    expect(page.locator("mark")).to_have_text("Máquinas")
    page.click("#facets button")
    expect(page.locator("#chosen")).to_contain_text(HOSTILE)
    page.click(".open")
    expect(page.locator("#reader-text")).to_have_text(record["text"])
    assert page.evaluate("[window.ran, document.querySelectorAll('script, img').length]") == [None, 2]


def test_filters_suggestions_and_the_back_button(visit, shop):
    page = visit(shop)
    ask(page, "conpra")
    expect(page.locator("#status")).to_contain_text("Sin resultados")
    page.get_by_role("button", name="compra").click()
    expect(page.locator("#status")).to_have_text("2 coincidencias")
    page.locator("#facets").get_by_role("button", name="norte").click()
    expect(page.locator(".open")).to_have_text(["2024/informe anual.pdf#3"])
    page.reload()
    expect(page.locator(".hit")).to_have_count(1)
    page.go_back()
    expect(page.locator(".hit")).to_have_count(2)
    page.fill("#filter", "autor:x")
    ask(page, "compra (")
    expect(page.get_by_role("alert")).to_contain_text("there is no field 'autor'")


def test_two_rankings_graded_by_keyboard_export_qrels(visit, shop, tmp_path):
    page = visit(shop)
    page.select_option("#versus", "tfidf")
    ask(page, "compra de azafrán")
    expect(page.locator("#rankings h2")).to_have_text(["bm25", "tfidf"])
    for key in ["ArrowDown", "3", "ArrowDown", "ArrowRight", "1", "0", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#reader-title")).to_have_text("Tornos")
    page.keyboard.press("Escape")
    expect(page.locator(".grade [aria-pressed=true]")).to_have_text(["3", "0", "3", "0"])
    page.keyboard.press("/")
    expect(page.locator("#q")).to_be_focused()

    page.reload()
    expect(page.locator(".hit")).to_have_count(4)
    page.check("#grading")
    for button in ("#export-qrels", "#export-topics"):
        with page.expect_download() as download:
            page.click(button)
        download.value.save_as(tmp_path / download.value.suggested_filename)
    qrels, topics = read_qrels(tmp_path / "qrels.txt"), read_topics(tmp_path / "topics.jsonl")
    assert (dict(qrels), topics) == ({"q1": {"2024/informe anual.pdf#3": 3, "d1": 0}}, {"q1": "compra de azafrán"})
    assert evaluate(qrels, shop.run(topics), ["AP"]).mean["AP"] == 1


def test_a_phone_in_english_with_more_results(visit, make_index):
    page = visit(
        make_index(*({"id": f"{n}{'x' * 200}", "text": "y" * 300 + " torno", "f": "z" * 99} for n in range(13))),
        360,
        "en",
    )
    page.select_option("#versus", "ql")
    page.check("#grading")
    ask(page, "torno")
    page.get_by_role("button", name="More results").click()
    expect(page.locator(".hit")).to_have_count(26)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Español").click()
    expect(page.locator("#status")).to_have_text("13 coincidencias · 13 en común")


def test_the_page_asks_for_the_token(visit, shop):
    page = visit(shop, token="the-token-that-reads")
    for token in ("not-the-right-token", "the-token-that-reads"):
        page.fill("#token", token)
        page.press("#token", "Enter")
    expect(page.locator("#about")).to_contain_text("Documentos: 3")
    ask(page, "venta")
    expect(page.locator(".hit")).to_have_count(1)
