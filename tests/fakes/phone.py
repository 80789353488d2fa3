"""A grower with a phone: what makes a page unfit for one, and pressing its buttons."""

import re

from axe_playwright_python.sync_playwright import Axe

TARGET_PX = 44
# A link inside a sentence is exempt, as in WCAG 2.5.5. A berry is as large as the photo shows it, and is in a list too.
SMALL_TARGETS = """(least) => [...document.querySelectorAll("a[href], button, summary, select, input")]
    .filter((one) => one.checkVisibility() && !one.closest("svg"))
    .filter((one) => !(one.matches("a") && getComputedStyle(one).display === "inline"
        && one.parentElement.textContent.trim() !== one.textContent.trim()))
    .map((one) => (one.matches("[type=radio], [type=checkbox]") ? one.closest("label") : one))
    .map((one) => [one, one.getBoundingClientRect()])
    .filter(([, box]) => Math.min(box.width, box.height) < least - 0.5)
    .map(([one, box]) => `${one.outerHTML.slice(0, 70)} ${Math.round(box.width)} x ${Math.round(box.height)}`)"""
TOO_WIDE = """(width) => document.documentElement.scrollWidth <= width ? [] : [...document.querySelectorAll("body *")]
    .filter((one) => one.getBoundingClientRect().right > width + 1 && !one.closest(".scroll"))
    .map((one) => one.outerHTML.slice(0, 70)).slice(0, 3).concat("scrolls sideways")"""
MACHINE_WORDS = re.compile(r"`|\b[a-z]+_[a-z_]+\b|\bit was (?:irrigate|watch|ok)|\d\.\d hours|\bnan\b|\b1 photos")


def faults_of(tab):
    """Of the page that is open, with everything unfolded."""
    tab.wait_for_load_state()
    tab.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    violations = Axe().run(tab).response["violations"]
    faults = [f"{one['id']}: {one['nodes'][0]['html'][:120]}" for one in violations]
    faults += tab.evaluate(SMALL_TARGETS, TARGET_PX)[:3]
    if not tab.url.endswith("/data"):  # it explains the tables' columns
        faults += MACHINE_WORDS.findall(re.sub(r"/\S+", "", tab.inner_text("main")))
    tab.evaluate("document.documentElement.style.fontSize = '200%'")
    return faults + tab.evaluate(TOO_WIDE, tab.viewport_size["width"])


def press(tab, name, within=None):
    """A button that leads to another page, or loads this one again."""
    with tab.expect_navigation():
        (within or tab).get_by_role("button", name=name).first.click()
