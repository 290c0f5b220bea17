from importlib import metadata
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import expect

from feedbook.guide.catalog import Guide, examples_on
from feedbook.guide.outputs import matches

GUIDE = Guide.find()


@pytest.mark.parametrize("source", GUIDE.pages, ids=lambda source: source.stem)
def test_page(page, site, source):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("response", lambda response: response.status < 400 or errors.append(response.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{source.stem}.html")

    assert not errors
    assert [url for url in requests if not url.startswith((site, "data:"))] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("article img:not([alt]), article img[alt='']").count() == 0
    assert f"Ray {metadata.version('ray')}" in page.inner_text("footer.bd-footer-content")

    examples = examples_on(source)
    assert page.locator(".ran-on:not(.not-run)").count() == bool(examples)
    for example, cell in zip(examples, page.locator("div.cell").all(), strict=True):
        assert matches(example.recording.read_text(), cell.locator(".example-output").inner_text())
        assert (cell.locator("img").count() > 0) == ("plt.show()" in example.source)
        download = cell.locator("a.download").get_attribute("href")
        assert page.request.get(download).text() == example.source


def test_no_internal_link_is_broken(page, site):
    links = set()
    for source in GUIDE.pages:
        page.goto(f"{source.stem}.html")
        links |= set(page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)"))
    internal = [urldefrag(link) for link in links if link.startswith(site)]
    responses = {url: page.request.get(url) for url in {url for url, _ in internal}}
    assert len(responses) > len(GUIDE.pages)
    for url, fragment in internal:
        assert responses[url].ok, url
        assert not fragment or f'id="{unquote(fragment)}"' in responses[url].text(), (url, fragment)


def test_navigation(page):
    page.goto("index.html")
    page.locator(".cards").get_by_role("link", name="Quick start").click()
    page.locator("a.right-next").click()
    expect(page.locator("article h1")).to_contain_text("Key concepts")
    page.locator(".bd-sidebar-primary").get_by_role("link", name="Memory", exact=True).click()
    expect(page.locator("article h1")).to_contain_text("Memory")


def test_the_menu_opens_on_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto("index.html")
    page.locator("button.primary-toggle:visible").click()
    page.get_by_role("link", name="Scheduling", exact=True).click()
    expect(page.locator("article h1")).to_contain_text("Scheduling")


def test_search(page):
    page.goto("index.html")
    page.locator("button.search-button-field:visible").first.click()
    page.keyboard.type("backpressure")
    page.keyboard.press("Enter")
    expect(page.locator("#search-results a[href*='pipelining.html']").first).to_be_visible()


def test_copy_gives_the_whole_script(page):
    page.goto("memory.html")
    page.locator("#example-spill button.copybtn").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.strip() == GUIDE.example("memory/spill").source.strip()
