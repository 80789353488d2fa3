"""Lives through the story, slot by slot, and notes what a grower and a controller would have seen."""

import random
import sqlite3
import sys
import time
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from monitor.store.database import DATABASE_NAME
from tests.benchmarks.soak import story
from tests.benchmarks.soak.greenhouse import Greenhouse
from tests.benchmarks.soak.watering import Controller, dry_spells

LAST_RELEASE = "5bd7b0e"
APPROACH = timedelta(seconds=2)  # longer than the daemon takes to notice a step


@dataclass
class Slot:
    time: datetime
    states: dict  # by outlet
    messages: int  # received so far
    thirsty_since: datetime | None
    is_watered: bool  # the soil is wet, and the dripper is not blocked
    lamp_off: bool = True
    cpu_s: float = 0.0
    memory_mb: float = 0.0
    open_files: int = 0


@dataclass
class Season:
    house: Greenhouse
    slots: list = field(default_factory=list)
    rows_seen: set = field(default_factory=set)
    spells: list = field(default_factory=dry_spells)
    kills_with_lamp_on: int = 0
    rng: random.Random = field(default_factory=lambda: random.Random(0))

    def __post_init__(self):
        self.controller = Controller(self.house)

    def is_blocked(self, moment):
        return any(spell.holds(moment) for spell in self.spells)

    def live(self, last_day):
        moments, faults = story.slots(last_day), set()
        exposed = [one for one in moments if story.KILLS_FROM <= story.day_of(one) < story.KILLS_UNTIL]
        kills = self.rng.sample(exposed, min(story.KILLS, len(exposed) // 8))
        self.house.install(LAST_RELEASE)
        for moment in moments:
            before, faults = faults, story.faults_at(moment)
            for fault in before ^ faults:
                self.house.suffer(fault, begins=fault in faults)
            if story.day_of(moment) == story.UPGRADE:
                self.house.stop()
                self.note_rows()
                self.house.install()
                self.house.describe_timer()
            self.slots.append(self.take(moment, faults, calm=not before | faults, kill=moment in kills))
            self.controller.act(moment, faults, self.is_blocked(moment))
            for spell in self.spells:
                spell.act(self.house, moment, self.slots[-1].states.get("MQTT"))
            self.do_chores(story.day_of(moment))
            if moment.hour == 0 and sys.stderr.isatty():
                print(f"\rDay {story.day_of(moment):.0f} of {last_day}", end="", file=sys.stderr)

    def take(self, moment, faults, calm, kill):
        house = self.house
        house.camera.show(moment)
        clock = moment + sum((story.CLOCK_ERRORS.get(fault, timedelta()) for fault in faults), timedelta())
        # Once a day the scheduler's own timer has to begin the slot. Otherwise the step does, which is quicker.
        house.set_clock(clock - APPROACH * bool(calm and house.process and moment.hour == 0))
        if "power cut" in faults:
            return self.seen(moment, faults)
        house.process or house.start()
        began_s = house.cpu_s()
        house.camera.asked.wait(30 if calm else 3)
        if kill:
            time.sleep(self.rng.choice([0, self.rng.uniform(0, 1)]))
            house.kill()
            self.kills_with_lamp_on += house.lamp_is_on()
            self.note_rows()
            house.start()
            began_s = 0
            time.sleep(2)  # for a shot that has to be taken again
        lamp_off, process = house.settle(), house.process
        cpu_s, memory_mb = house.cpu_s() - began_s, process.memory_info().rss / 1e6
        costs = {"cpu_s": cpu_s, "memory_mb": memory_mb, "open_files": process.num_fds()}
        return self.seen(moment, faults, lamp_off=lamp_off, **costs)

    def seen(self, moment, faults, **of_daemon):
        vine = self.house.vine
        return Slot(
            time=moment,
            states=self.states(moment, faults),
            messages=len(self.house.receiver.taken),
            thirsty_since=vine.thirsty_since,
            is_watered=vine.is_on_wet_soil and not self.is_blocked(moment),
            **of_daemon,
        )

    def states(self, moment, faults):
        house, states = self.house, {}
        if "broker down" not in faults:
            states["MQTT"] = house.grower.state_on_mqtt()
        if moment.hour == 9 and story.day_of(moment) >= story.UPGRADE:
            if house.process:
                states["page"] = house.state_on_page()
            if faults or self.is_blocked(moment):
                states["status"] = house.grower.state_in_status()
        return states

    def do_chores(self, day):
        grower = self.house.grower
        if day in story.STILL_GREEN:
            grower.types("note", "green")
        elif day == story.PICKING:
            grower.types("note", "picked")
        elif day == story.BUD_TRAINING:
            grower.trains_the_bud_scanner()

    def query(self, sql):
        """Read-only, so that recovering from each kill is left to the daemon."""
        with closing(sqlite3.connect(f"file:{self.house.data / DATABASE_NAME}?mode=ro", uri=True)) as database:
            return database.execute(sql).fetchall()

    def stored_rows(self):
        return set(self.query("SELECT id, time, sha256 FROM photos"))

    def note_rows(self):
        self.rows_seen |= self.stored_rows()
