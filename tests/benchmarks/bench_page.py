"""How fast the rig's page opens with ten seasons stored, from the server and in Chromium."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from monitor.demo.summer import ZONE
from monitor.record.photos import newest_photos
from monitor.store.database import Store
from monitor.web.context import Page
from monitor.web.server import listening
from tests.benchmarks import ten_seasons
from tests.benchmarks.scorecard import MACHINE_BOUND, Scorecard, Target, show
from tests.benchmarks.ten_seasons import BERRIES, CAMERA, CONFIG, DAY, HOURS, YEAR
from tests.fakes import discs
from tests.fakes.pages import launch_chromium
from tests.fakes.rigs import HOUR, SetClock, ask

SEASONS, REPEATS = 10, 5
CARD = Scorecard(
    {
        "seconds until the slowest page is drawn": Target("at most", 1, ".2f", MACHINE_BOUND),
        "times as long as the diary takes": Target("at most", None, ".1f", noise=2),
    }
)
FIRST_VISIT = "Today, on a first visit"
# Set by the page itself, so that the time which Playwright takes to look is not counted.
WHEN_DRAWN = """new MutationObserver((_, watcher) => {
  if (!document.querySelector(".plot > script[data-awake]")) return;
  watcher.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.drawnMs = performance.now())));
}).observe(document, {attributes: true, childList: true, subtree: true})"""
TIMES_MS = """() => {
  const [load] = performance.getEntriesByType("navigation");
  const [paint] = performance.getEntriesByName("first-contentful-paint");
  const drawnMs = document.querySelector(".chart") ? window.drawnMs : load.loadEventEnd;
  return paint && drawnMs && [load.responseEnd, paint.startTime, Math.max(drawnMs, paint.startTime)];
}"""


def fill(store):
    """Returns the time just after the last photo. Every row names the same 12 MP file."""
    rng, now = np.random.default_rng(0), datetime.now(UTC)
    rgb = cv2.resize(discs.draw(), (4000, 3000)) + rng.integers(0, 12, (3000, 4000, 3), np.uint8)
    ten_seasons.store_a_year(store, season := ten_seasons.season_until(now), now)
    ten_seasons.add_earlier_years(store, SEASONS - 1, now)
    store.archive.put(ten_seasons.PHOTO, cv2.imencode(".jpg", rgb)[1].tobytes())
    return season.start + HOURS * HOUR - timedelta(minutes=40)


def open_in(tab, address):
    """Seconds until the server has answered, the text is on the screen, and the curve or the photo is."""
    assert tab.goto(address).ok, address
    return np.array(tab.wait_for_function(TIMES_MS, polling=300).json_value()) / 1000


def measure(store, now):
    last = ask(store, lambda snapshot: next(newest_photos(snapshot, CAMERA)).id)
    pages = {
        "Today": "",
        "Today, a year of curve": "?days=365",
        "Today, nine years back": f"?until={now - 9 * YEAR - 100 * DAY:%Y-%m-%d}",
        "A photo": f"photos/{last - 5}",
        "A berry, a year of curve": f"photos/{last}/berries/3?days=365",
        "Diary": "diary",
        "Set-up, judging a 12 MP photo": "setup",
    }
    with (
        listening(Page(store, CONFIG, Path("config.yaml"), ZONE, SetClock(now))) as address,
        sync_playwright() as playwright,
        launch_chromium(playwright) as browser,
    ):

        def new_tab():
            tab = browser.new_context().new_page()
            tab.add_init_script(WHEN_DRAWN)
            return tab

        firsts = []
        for _ in range(REPEATS):
            with (tab := new_tab()).context:
                firsts.append(open_in(tab, address))
        yield FIRST_VISIT, np.median(firsts, axis=0)
        tab = new_tab()
        for name, path in pages.items():
            yield name, np.median([open_in(tab, address + path) for _ in range(REPEATS)], axis=0)


def main():
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        now = fill(store)
        print(f"{SEASONS * HOURS:,} photos and {SEASONS * HOURS * BERRIES:,} berries, simulated. Median of {REPEATS}:")
        times_s = dict(measure(store, now))
    for name, (served_s, readable_s, drawn_s) in times_s.items():
        show(name, f"served in {served_s:.2f} s, readable at {readable_s:.2f} s, drawn at {drawn_s:.2f} s")
    slowest_s = max(drawn_s for *_, drawn_s in times_s.values())
    CARD.score("seconds until the slowest page is drawn", slowest_s)
    CARD.score("times as long as the diary takes", slowest_s / times_s["Diary"][-1])
    CARD.finish()


if __name__ == "__main__":
    main()
