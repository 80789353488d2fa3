"""Who waters the soak's vine by the rig's word: a controller on MQTT, and the grower once the dripper is blocked."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from paho.mqtt import publish

from tests.benchmarks.soak import story
from tests.benchmarks.soak.story import DAY, START, day_of
from tests.benchmarks.soak.vine import STORE_DAYS, USE_MINUTES

_ZONE_TOPIC = "zones/row"
_CONTROLLER_WAKES = 9  # the last slot before the shot, in UTC
_GROWER_COMES = 12
_GIVES_UP_AFTER = 8 * DAY  # of waiting for `irrigate`, so that the story goes on


@dataclass
class Controller:
    """Gives one shot a day: the advised total while there is one, and else its own."""

    house: object
    advised_days: list = field(default_factory=list)
    given_minutes: dict = field(default_factory=dict)  # by day, as far as the water arrived
    _unsent: list = field(default_factory=list)

    def act(self, moment, faults, is_blocked):
        if moment.hour == _CONTROLLER_WAKES and story.bears_fruit(moment):
            self._give_shot(moment, faults, is_blocked)
        while self._unsent and "broker down" not in faults:
            topic = f"vinepulse/house/{_ZONE_TOPIC}/watered"
            publish.single(topic, json.dumps(self._unsent.pop(0)), qos=1, port=self.house.broker.port)
            if self.house.process:
                self.house.settle()

    def _give_shot(self, moment, faults, is_blocked):
        day, shot = int(day_of(moment)), datetime.combine(moment, story.SHOT_AT, ZoneInfo(story.SITE["timezone"]))
        if shot > moment:  # without daylight saving it falls between two slots
            self.house.set_clock(shot)
        advised = None if "broker down" in faults else self._advised_minutes(shot)
        minutes = story.TIMER["daily_minutes"] if advised is None else advised
        self.advised_days += [day] * (advised is not None)
        self.given_minutes[day] = 0 if is_blocked else minutes
        self.house.vine.water(self.given_minutes[day])
        self._unsent.append({"minutes": minutes, "time": shot.isoformat()})

    def _advised_minutes(self, now):
        numbers = json.loads(self.house.grower.topic(f"{_ZONE_TOPIC}/numbers") or "{}")
        valid_until = numbers.get("daily_valid_until")
        return numbers["daily_minutes"] if valid_until and datetime.fromisoformat(valid_until) > now else None


@dataclass
class DrySpell:
    """The dripper blocks, and the controller goes on reporting its shots. The grower acts only on `irrigate`."""

    begins: datetime
    snoozes: bool  # for a day, and comes a day after that
    called: datetime | None = None
    snoozed: datetime | None = None
    ended: datetime | None = None

    def holds(self, time):
        return self.begins <= time and (self.ended is None or time < self.ended)

    def act(self, house, moment, state):
        if not self.holds(moment):
            return
        self.called = self.called or (moment if state == "irrigate" else None)
        if moment.hour != _GROWER_COMES:
            return
        if self.called and self.snoozes and not self.snoozed:
            house.grower.types("snooze", "row", "--days", "1")
            self.snoozed = moment
        elif self._is_attended(moment):
            house.vine.water(minutes := STORE_DAYS * USE_MINUTES)
            house.grower.types("note", "watered", "--minutes", f"{minutes:g}")
            self.ended = moment

    def _is_attended(self, moment):
        if self.snoozed:
            return moment - self.snoozed >= 2 * DAY
        return self.called is not None or moment - self.begins >= _GIVES_UP_AFTER


def dry_spells():
    return [DrySpell(START + day * DAY, snoozes=day == story.DRY_SPELLS[0]) for day in story.DRY_SPELLS]
