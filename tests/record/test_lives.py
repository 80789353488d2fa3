"""Random lives of a rig with two vines, beside a model that knows only what the grower said of which vine."""

import shutil
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from monitor.record import diary
from monitor.record.snapshot import Bunch
from monitor.record.water.reports import Report, take_report
from monitor.record.water.sensors import sensor_rows
from monitor.store.backup import write_backup
from tests.fakes.rigs import ask
from tests.fakes.soil import daily, store_sensors
from tests.fakes.two_vines import FIRST_HOUR, TwoVines, zone

VINE = st.sampled_from([0, 1])
HANGS_AFTER_S = 50  # the database gives up after 60


class Life(RuleBasedStateMachine):
    def __init__(self, begun, folder, sent_in_all):
        super().__init__()
        shutil.copytree(begun, folder / "data")
        self.rig, self.sent_in_all, self.numbers = TwoVines(folder), sent_in_all, count()
        self.notes = {}  # by their text: kind, day and vines
        self.sent = defaultdict(set)  # ids of requests, by day and by vine or topic
        self.unanswered, self.readings = [], set()
        self.back_up()

    def teardown(self):
        self.rig.store.close()

    @property
    def day(self):
        return self.rig.hour // 24

    def zone_of(self, vine):
        return next(one for one in self.rig.zones if self.rig.bunches[vine] in one["bunches"])

    def vines_in(self, zone):
        return {self.rig.bunches.index(name) for name in zone["bunches"]}

    def is_noted(self, vine, kind, since_day=0):
        return any(one == kind and day >= since_day and vine in vines for one, day, vines in self.notes.values())

    @rule(vine=VINE, kind=st.sampled_from(["watered", "picked", "sprayed"]), for_zone=st.booleans())
    def note_from_two_tabs_while_the_daemon_works(self, vine, kind, for_zone):
        subject = self.zone_of(vine)["name"] if for_zone else self.rig.bunches[vine]
        vines, text = self.vines_in(self.zone_of(vine)) if for_zone else {vine}, f"note {next(self.numbers)}"
        before, together = self.rig.states(), threading.Barrier(3)

        def tap():
            together.wait()
            self.rig.note(kind, subject, text=text, once=True)

        with ThreadPoolExecutor(3) as pool:
            for job in [pool.submit(tap), pool.submit(tap), pool.submit(lambda: (together.wait(), self.rig.update()))]:
                job.result(HANGS_AFTER_S)
        self.notes[text] = kind, self.day, vines
        self.rig.update()
        assert all(state == before[other] for other, state in enumerate(self.rig.states()) if other not in vines)

    @precondition(lambda self: self.notes.keys() - self.backed_up)
    @rule()
    def undo(self):
        text = max(self.notes.keys() - self.backed_up)
        notes = ask(self.rig.store, lambda snapshot: snapshot.notes)
        diary.remove_note(self.rig.store, next(note.id for note in notes if note.text == text))
        del self.notes[text]

    @precondition(lambda self: self.unanswered)
    @rule()
    def answer_on_the_topic_that_was_asked(self):
        topic, request_id, vines = self.unanswered.pop()
        assert take_report(self.rig.store, Report(topic, 20, id=request_id), self.rig.now)
        self.notes[f"for request {request_id}"] = "watered", self.day, vines

    @rule(vine=VINE, of_zone=st.booleans(), by_command=st.booleans())
    def rename(self, vine, of_zone, by_command):
        old = self.zone_of(vine)["name"] if of_zone else self.rig.bunches[vine]
        self.rig.rename(old, f"name-{next(self.numbers)}", by_command=by_command)

    @rule(swap=st.booleans())
    def rezone(self, swap):
        names, (first, second) = [one["name"] for one in self.rig.zones], self.rig.bunches
        if len(names) == 1:
            self.rig.edit(zone(names[0], first), zone(f"name-{next(self.numbers)}", second))
        elif swap:
            self.rig.edit(zone(names[1], first), zone(names[0], second))
        else:
            self.rig.edit(zone(names[0], first, second))

    @rule()
    def back_up(self):
        self.backup, self.backed_up = self.rig.folder / f"{next(self.numbers)}.zip", set(self.notes)
        write_backup(self.rig.store.folder, self.backup, with_photos=False)

    @rule()
    def restore(self):
        self.rig.restore(self.backup)

    @rule()
    def restart(self):
        self.rig.restart()

    @rule(vine=VINE)
    def import_late(self, vine):
        number = next(self.numbers)
        self.rig.photograph([2 * number % FIRST_HOUR + 1])
        air = daily([20.0])[number % 24 : number % 24 + 1]
        store_sensors(self.rig.store, self.zone_of(vine)["name"], temperature_c=air)
        self.readings.add(air.times_s[0])

    @rule()
    def next_dawn(self):
        self.rig.wait(24)
        self.unanswered.clear()

    @invariant()
    def water_goes_once_a_dawn_and_only_to_vines_that_need_it(self):
        for topic, request_id in self.rig.turn().items():
            vines = self.vines_in(next(one for one in self.rig.zones if one["name"] == topic))
            assert not all(self.is_noted(vine, "picked") for vine in vines)
            assert not any(self.is_noted(vine, "watered", self.day) for vine in vines)
            for valve in (topic, *vines):
                self.sent[self.day, valve].add(request_id)
                assert len(self.sent[self.day, valve]) == 1
            self.unanswered.append((topic, request_id, vines))
            self.sent_in_all.append(self.day)

    @invariant()
    def every_fact_is_kept_for_its_own_vines(self):
        for vine, name in enumerate(self.rig.bunches):
            notes = ask(self.rig.store, lambda snapshot, name=name: snapshot.notes_for(Bunch(self.rig.camera, name)))
            expected = [text for text, (*_, vines) in self.notes.items() if vine in vines]
            assert sorted(note.text for note in notes if note.subject_id) == sorted(expected)
        stored = ask(self.rig.store, lambda snapshot: list(sensor_rows(snapshot)))
        assert {row["time"].timestamp() for row in stored if row["zone"]} == self.readings


def test_no_life_of_a_rig_loses_a_fact_or_waters_by_mistake(two_vines_begun, tmp_path_factory):
    sent_days = []
    run_state_machine_as_test(
        lambda: Life(two_vines_begun, tmp_path_factory.mktemp("life"), sent_days),
        settings=settings(
            max_examples=6, stateful_step_count=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        ),
    )
    assert len(set(sent_days)) > 1  # the lives did ask for water, and not only on their first morning
