"""The installed daemon through a summer, a winter and a spring, under every fault. Usage: bench_soak [LAST_DAY].

It needs git, the servers, and user namespaces for a small disk that it can fill.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from datetime import datetime
from pathlib import Path

import numpy as np

from monitor.store.archive import digest
from tests.benchmarks.scorecard import Scorecard, Target, show
from tests.benchmarks.soak import story
from tests.benchmarks.soak.greenhouse import MESSENGERS, Greenhouse
from tests.benchmarks.soak.season import LAST_RELEASE, Season
from tests.benchmarks.soak.story import DAY, START, day_of
from tests.benchmarks.soak.vine import USE_MINUTES
from tests.fakes.grower import canes

CARD = Scorecard(
    {
        "lost or doubled": Target("at most", 0, "d"),
        "slots after which the lamp stayed on": Target("at most", 0, "d"),
        "`ok` after two dry or unseen dawns": Target("at most", 0, "d"),
        "faults that were not reported": Target("at most", 0, "d"),
        "dry spells without `irrigate`": Target("at most", 0, "d"),
        "slots with `irrigate` for a watered vine": Target("at most", 0, "d"),
        "slots with `ok`": Target("at least", 0.75, ".0%", noise=0.03),
        "reminders during the snooze": Target("at most", 0, "d"),
        "reminders in the day after the snooze": Target("at least", 1, "d"),
        "water given, over the vine's use": Target("at most", 1.2, ".2f", noise=0.15),
        "thirsty days while the dripper worked": Target("at most", 0.1, ".0%", noise=0.05),
        "share of the buds miscounted": Target("at most", 0.2, ".0%"),
        "growth of the CPU time of a cycle": Target("at most", 1.25, ".2f", noise=0.25),
        "growth of memory": Target("at most", 1.1, ".2f", noise=0.05),
        "growth of open files": Target("at most", 1.1, ".2f", noise=0.08),
    }
)
NO_PHOTO = {"camera unplugged", "camera hanging", "disk full", "disk refusing writes", "power cut", *story.CLOCK_ERRORS}
UNSTORED = story.FAULTS["disk refusing writes"].words
DERIVED_TABLES = ("berries", "bunches", "photos", "days", "vines")


def lost_or_doubled(season):
    house, times = season.house, [slot.time for slot in season.slots]
    photos = house.grower.exports("photos")
    taken = Counter(START + (datetime.fromisoformat(row["time"]) - START) // story.SLOT * story.SLOT for row in photos)
    gaps = {datetime.fromisoformat(row["time"]) for row in house.grower.exports("gaps")}
    failed = {time for time in times if story.faults_at(time) & {"camera unplugged", "camera hanging"}}
    kept = {house.data / "photos" / path: sha for path, sha in season.query("SELECT path, sha256 FROM photos") if path}
    files = {path for part in ("photos", "inbox") for path in (house.data / part).rglob("[!.]*") if path.is_file()}
    yield "slots without their photo", sum(not taken[time] for time in times if not story.faults_at(time) & NO_PHOTO)
    yield "slots with two photos", sum(count > 1 for count in taken.values())
    yield "failed slots without a gap", len(failed - gaps)
    yield "rows from before a kill or the upgrade", len(season.rows_seen - season.stored_rows())
    yield "files without a row, and rows without a file", len(files ^ kept.keys())
    yield "altered files", sum(digest(path.read_bytes()) != kept[path] for path in files & kept.keys())
    yield "faults in the database file", len(set(season.query("PRAGMA integrity_check")) - {("ok",)})

    grown = {table: house.grower.exports(table) for table in DERIVED_TABLES}
    for name, wrong, count in house.grower.compares_influxdb():
        yield f"{name} values in InfluxDB", wrong, f"of {count}"

    alerts = house.grower.exports("alerts")
    alerts = [row for row in alerts if day_of(datetime.fromisoformat(row["time"])) >= story.UPGRADE]
    since_upgrade = house.receiver.taken[max(slot.messages for slot in between(season, 0, story.UPGRADE)) :]
    for number, path in enumerate(MESSENGERS, 1):
        messages = [json.loads(body) for where, body in since_upgrade if where == path]
        sent = Counter(one["message"].splitlines()[0] for one in messages if not one["title"].endswith("the week"))
        sent = Counter({reason: count for reason, count in sent.items() if not reason.startswith(UNSTORED)})
        raised = Counter(row["reason"] for row in alerts if not row["zone"].startswith(f"Notification {number}"))
        yield f"alerts to the {path[1:]}", (raised - sent).total() + (sent - raised).total(), f"of {raised.total()}"

    house.grower.types("rebuild")
    differing = sum(_differing(rows, house.grower.exports(table)) for table, rows in grown.items())
    yield "exported rows that change when derived afresh", differing


def _differing(rows, others):
    one, other = (Counter(map(repr, side)) for side in (rows, others))
    return max((one - other).total(), (other - one).total())


def between(season, first_day, last_day):
    return [slot for slot in season.slots if first_day <= day_of(slot.time) < last_day]


def score_advice(season):
    last_seen, in_doubt, sound = START, [], []
    for slot in season.slots:
        if not any(story.FAULTS[name].blinds for name in story.faults_at(slot.time)):
            last_seen = slot.time
        if story.dawns_between(min(last_seen, slot.thirsty_since or last_seen), slot.time) >= 2:
            in_doubt += slot.states.values()
        elif slot.is_watered and not story.faults_at(slot.time) and story.bears_green_fruit(slot.time):
            sound += [slot.states["MQTT"]] * (day_of(slot.time) >= story.UPGRADE and slot.states["MQTT"] != "learning")
    CARD.score("`ok` after two dry or unseen dawns", in_doubt.count("ok"), detail=f"of {len(in_doubt)} answers")
    spells = [spell for spell in season.spells if spell.ended]
    CARD.score("dry spells without `irrigate`", sum(not one.called for one in spells), detail=f"of {len(spells)}")
    waits = (f"{(one.called - one.begins) / DAY:.1f}" for one in spells if one.called)
    show("days from a blocked dripper to `irrigate`", ", ".join(waits))
    watered = [slot for slot in season.slots if slot.is_watered]
    CARD.score("slots with `irrigate` for a watered vine", sum("irrigate" in one.states.values() for one in watered))
    CARD.score(
        "slots with `ok`", sound.count("ok") / len(sound), detail=f"of {len(sound)} with a watered vine and no fault"
    )


def score_snooze(season):
    snoozed = next((spell.snoozed for spell in season.spells if spell.snoozed and spell.ended), None)
    if snoozed:
        alerts = season.house.grower.exports("alerts")
        days = [(datetime.fromisoformat(row["time"]) - snoozed) / DAY for row in alerts if row["kind"] == "reminder"]
        held = between(season, day_of(snoozed), day_of(snoozed) + 1)
        thirsty = f"`irrigate` in {sum(slot.states['MQTT'] == 'irrigate' for slot in held)} of {len(held)} slots"
        CARD.score("reminders during the snooze", sum(0 < day < 1 for day in days), detail=thirsty)
        CARD.score("reminders in the day after the snooze", sum(1 <= day < 2 for day in days))


def score_water(season):
    """Over the days of green fruit after the upgrade."""
    vine, controller = season.house.vine, season.controller
    middays = [
        one for one in vine.middays if one.day >= story.UPGRADE and story.bears_green_fruit(START + one.day * DAY)
    ]
    days = [one.day for one in middays]
    show(
        "days on which the controller took the advised total",
        f"{len({*days} & {*controller.advised_days})} of {len(days)}",
    )
    served = [one for one in middays if controller.given_minutes[one.day]]
    given_days = sum(controller.given_minutes[one.day] for one in served) / USE_MINUTES
    CARD.score("water given, over the vine's use", given_days / sum(one.used_days for one in served))
    thirsty_share = np.mean([one.is_thirsty for one in served])
    CARD.score("thirsty days while the dripper worked", thirsty_share, detail=f"of {len(served)}")


def unreported(season):
    for name, fault in story.FAULTS.items():
        if during := between(season, fault.first_day, fault.first_day + fault.days + 1):
            first = between(season, 0, fault.first_day)[-1].messages
            bodies = [body for _, body in season.house.receiver.taken[first : during[-1].messages]]
            told = any(fault.words in json.loads(body)["title"] + json.loads(body)["message"] for body in bodies)
            if not (told if fault.words else during[0].states["MQTT"] == "offline"):
                yield name
    moved = [row for row in season.house.grower.exports("bunches") if "moved" in row["note"]]
    if between(season, story.MOVE, story.END) and not any(
        0 <= day_of(datetime.fromisoformat(row["time"])) - story.MOVE < 1 for row in moved
    ):
        yield "camera move"


def score_costs(season):
    """One process lives from the power cut to the end. It loads the bud scanner in winter, and keeps it."""
    early, restarted, late = story.UPGRADE, story.FAULTS["power cut"].first_day + 4, story.END - 7
    for name, key, first_day, last_day, unit in (
        ("growth of the CPU time of a cycle", "cpu_s", early, late, ".2f"),
        ("growth of memory", "memory_mb", restarted, story.PICKING - 7, ".0f"),
        ("growth of memory", "memory_mb", story.BUD_TRAINING + 7, late, ".0f"),
        ("growth of open files", "open_files", restarted, late, ".0f"),
    ):
        weeks = (between(season, day, day + 7) for day in (first_day, last_day))
        first, last = (np.median([getattr(slot, key) for slot in week]) for week in weeks)
        days = f"in the weeks from day {first_day:.0f} and day {last_day:.0f}"
        CARD.score(name, last / first, days, f"{key} of {first:{unit}} and {last:{unit}}")


def score(season):
    season.house.stop()
    days, faults = (season.slots[-1].time - START) // DAY + 1, list(unreported(season))
    print(f"{days} days in {len(season.slots)} slots, the first {story.UPGRADE} under commit {LAST_RELEASE} (rendered)")
    for what, count, *detail in lost_or_doubled(season):
        CARD.score("lost or doubled", int(count), what, *detail)
    left_on = sum(not slot.lamp_off for slot in season.slots) + season.house.lamp_is_on()
    CARD.score("slots after which the lamp stayed on", left_on)
    show("kills that caught the lamp on, until the next start", season.kills_with_lamp_on)
    CARD.score("faults that were not reported", len(faults), detail=", ".join(faults))
    score_advice(season)
    score_snooze(season)
    score_water(season)
    if days == story.END:
        miscounted = season.house.grower.share_of_buds_miscounted()
        CARD.score("share of the buds miscounted", miscounted, detail=f"of {len(canes().buds)} buds")
        score_costs(season)


def main(last_day=story.END):
    with tempfile.TemporaryDirectory() as scratch, Greenhouse(Path(scratch)) as house:
        season = Season(house)
        season.live(last_day)
        score(season)
    CARD.finish()


if __name__ == "__main__":
    if not os.environ.get("MAY_MOUNT"):
        command = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", __spec__.name, *sys.argv[1:]]
        os.execvpe(command[0], command, os.environ | {"MAY_MOUNT": "1"})
    main(*map(int, sys.argv[1:]))
