"""Every page, on a laptop and on a phone."""

import re

import pytest
from playwright.sync_api import expect

from feedbook.guide.catalog import Guide

GUIDE = Guide.find()
PHONE, LAPTOP = {"width": 375, "height": 700}, {"width": 1280, "height": 800}

SIDEWAYS = """() => [...document.querySelectorAll("html, article *")]
    .filter(e => e.scrollWidth > e.clientWidth + 1)
    .filter(e => e.tagName == "HTML" || getComputedStyle(e).overflowX != "visible")
    .filter(e => !e.closest(".visually-hidden"))
    .map(e => e.textContent.slice(0, 60))"""
WRAPPED_SCRIPTS = """() => [...document.querySelectorAll("div.cell .highlight-python pre")]
    .filter(e => { e.style.whiteSpace = "pre"; return e.scrollWidth > e.clientWidth + 1; })
    .map(e => e.closest("div.cell").id)"""
NARROW_DRAWINGS_ARE_LOADED = """() => [...document.querySelectorAll("article picture img")]
    .every(image => image.complete && image.currentSrc.endsWith("-narrow.svg"))"""
DRAWINGS = "all => all.map(image => [image.currentSrc, image.getBoundingClientRect().width])"


@pytest.mark.parametrize("source", GUIDE.pages, ids=lambda source: source.stem)
def test_a_page_is_legible(page, source):
    """One test makes all three checks, because loading the page takes most of its time."""
    page.set_viewport_size(LAPTOP)
    page.goto(f"{source.stem}.html")
    check_that_the_navigation_fits(page)
    check_that_nothing_scrolls_sideways(page)
    page.set_viewport_size(PHONE)
    check_the_text_in_drawings(page)


def check_that_the_navigation_fits(page):
    sidebar = page.locator(".bd-sidebar-primary")
    assert sidebar.evaluate("e => e.scrollHeight - e.clientHeight") <= 1
    last = sidebar.locator("nav.bd-links li.toctree-l0").last.bounding_box()
    assert last["y"] + last["height"] <= LAPTOP["height"]


def check_that_nothing_scrolls_sideways(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate(SIDEWAYS) == []
    assert page.evaluate(WRAPPED_SCRIPTS) == []


def check_the_text_in_drawings(page):
    page.wait_for_function(NARROW_DRAWINGS_ARE_LOADED)
    for address, shown_width in page.eval_on_selector_all("article img", DRAWINGS):
        svg = page.request.get(address).text()
        own_width = float(re.search(r'viewBox="\S+ \S+ (\S+)', svg)[1])
        assert min(text_sizes(svg)) * shown_width / own_width >= 11, address


def text_sizes(svg):
    """In the drawing's own units. Matplotlib scales glyphs that are 100 units high."""
    glyphs = re.findall(r"scale\((0\.\d+) -0\.\d+\)", svg)
    written = re.findall(r'font-size[=:]\s*"?([\d.]+)', svg)
    return [100 * float(scale) for scale in glyphs] + [float(size) for size in written]


@pytest.mark.parametrize("menu", ["primary", "secondary"])
def test_a_drawer_closes_after_a_tap_on_a_link_to_the_same_page(page, menu):
    page.set_viewport_size(PHONE)
    page.goto("memory.html")
    page.locator(f"button.{menu}-toggle:visible").click()
    page.locator("dialog[open] a[href^='#']").last.click()
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_the_contents_drawer_leaves_the_reader_at_the_section(page):
    page.set_viewport_size(PHONE)
    page.goto("memory.html")
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open] a[href='#a-real-spill']").click()
    expect(page.locator("#a-real-spill > h2")).to_be_in_viewport()


def test_the_copy_button_keeps_the_keyboards_focus(page):
    page.goto("memory.html")
    button = page.locator("#example-spill button.copybtn")
    button.focus()
    page.keyboard.press("Enter")
    expect(button).to_have_attribute("data-tooltip", "Copied!")
    expect(button).to_be_focused()
