"""Each recipient gets each alert once, whatever happens to the other recipients and the other alerts."""

import hashlib
import json
from datetime import timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from apprise import Apprise
from apprise.plugins.discord import NotifyDiscord

from monitor.config.base import Secret
from monitor.config.settings import Config
from monitor.irrigation.zones import Alert
from monitor.publish.delivering import deliver
from monitor.publish.messages import Message
from monitor.publish.notifications import notifiers
from monitor.publish.unrecorded import UnrecordedNews
from monitor.record.deliveries import end_waits
from monitor.record.health.problems import report_problem
from monitor.store.advice_tables import CursorRow
from monitor.store.database import Store
from tests.fakes.curves import DRY_SPELL, curve, store_index
from tests.fakes.messengers import MailServer
from tests.fakes.receiver import Scripted
from tests.fakes.rigs import HOUR, START, advise, live_alerts, problems_of

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")

UTC, ROUND = ZoneInfo("UTC"), timedelta(minutes=5)
ANN, BOB, CY = (f"{name}@example.org" for name in ("ann", "bob", "cy"))


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def hook():
    """Takes JSON posts, except those whose text holds one of `refuses`."""

    def answer(_method, _path, body):
        server.tried.append(json.loads(body))
        if any(words in body for words in server.refuses):
            return 400, None
        server.taken.append(json.loads(body))
        return 200, {}

    with Scripted(answer) as server:
        server.tried, server.refuses = [], set()
        yield server


def notifying(*urls):
    cameras = [{"name": "row", "driver": "simulated"}]
    return Config.model_validate({"cameras": cameras, "alerts": {"notify": urls}})


def raise_alert(store, now, name):
    report_problem(store, now, "test", name, f"Something about {name}.")


def subjects(titles):
    return [title.removeprefix("Delayed. ").partition(":")[0] for title in titles]


@pytest.mark.parametrize("to", [f"{ANN},{BOB}", f"{ANN}&cc={BOB}", f"{ANN}&bcc={BOB},{ANN}"])
def test_a_refused_address_neither_floods_nor_silences_the_other(store, mail, to):
    config, bobs = notifying(mail.notify_url(to=to)), "Notification 1 (E-Mail), recipient 2"
    mail.unknown.add(BOB)
    advise(store, config, now := store_index(store, curve(DRY_SPELL)[:224], "row"))
    for rounds in range(2):
        (said,) = deliver(store, config, now + rounds * ROUND, UTC)
    assert said.startswith(bobs) and BOB in problems_of(store)["undelivered"]
    raise_alert(store, now + 2 * ROUND, "later")
    with Store(store.folder) as restarted:
        deliver(restarted, config, now + 2 * ROUND, UTC)
        assert subjects(mail.inboxes[ANN]) == ["row", bobs, "later"]
        assert len(list(mail.mails[0].iter_attachments())) == 1
        mail.unknown.clear()
        assert deliver(restarted, config, now + 2 * HOUR, UTC) == []
    assert subjects(mail.inboxes[ANN]) == ["row", bobs, "later", bobs]
    assert subjects(mail.inboxes[BOB]) == ["row", "later"]


def test_a_change_to_the_other_recipients_repeats_nothing(store, mail):
    raise_alert(store, START, "first")
    for to in (ANN, f"{BOB},{ANN}", f"{ANN},{CY},{BOB}", BOB):
        assert deliver(store, notifying(mail.notify_url(to=to)), START, UTC) == []
    assert [subjects(mail.inboxes[one]) for one in (ANN, BOB, CY)] == [["first"]] * 3


def test_each_recipient_goes_on_from_the_cursor_that_version_0_2_kept_for_the_url(store, mail):
    url = mail.notify_url(to=f"{ANN},{BOB}")
    for name, hours in (("sent", 0), ("waiting", 1)):
        raise_alert(store, START + hours * HOUR, name)
    masked = Apprise(url).urls(privacy=True)[0].split("?")[0]
    with store.writing() as session:
        session.add(CursorRow(service=f"notify {hashlib.sha256(f'{masked} 0'.encode()).hexdigest()[:16]}", position=1))
    for _ in range(2):
        assert deliver(store, notifying(url), START + 100 * HOUR, UTC) == []
    assert [subjects(mail.inboxes[one]) for one in (ANN, BOB)] == [["waiting"]] * 2


def test_a_refused_topic_holds_up_no_other_and_stays_secret(store, hook):
    config = notifying(f"ntfy://127.0.0.1:{hook.server_port}/open-topic/shut-topic?mode=private")
    hook.refuses.add('"shut-topic"')
    for rounds, name in enumerate(("first", "second")):
        raise_alert(store, START + rounds * ROUND, name)
        (said,) = deliver(store, config, START + rounds * ROUND, UTC)
    assert "s...c" in said and "shut-topic" not in said
    assert [one for one in subjects(one["title"] for one in hook.taken) if "ntfy" not in one] == ["first", "second"]


@pytest.mark.parametrize(
    ("url", "targets"),
    [
        ("tgram://123456789:abcdefg_hijklmnop/11/22:5", ["11", "22:5"]),
        ("tgram://123456789:abcdefg_hijklmnop/", [""]),
        (f"pover://{'u' * 30}@{'t' * 30}/phone/tablet", ["phone", "tablet"]),
        ("slack://xoxb-1234-1234-4ddbc191d40ee098cbaae6f3523ada2d/#one/#two", ["#one", "#two"]),
        ("matrix://user:word@localhost/#one/#two", ["#one", "#two"]),
        (f"sendgrid://key:{ANN}/{BOB}?cc={CY}", [BOB, CY]),
    ],
)
def test_other_services_are_taken_apart_too(url, targets):
    found = list(notifiers([Secret(url)]))
    assert len({one.cursor for one in found}) == len({one.name for one in found}) == len(targets)
    for notifier, target in zip(found, targets, strict=True):
        named = notifier.usual.unquote(notifier.usual.url().split("?")[0])
        assert [one for one in targets if f"/{one}" in named] == [target]


def test_words_that_arrived_before_the_chart_was_refused_are_not_sent_again(monkeypatch):
    posts = []

    def post(_service, payload, attach=None, **_):
        posts.append("chart" if attach else "words")
        return not attach

    monkeypatch.setattr(NotifyDiscord, "_send", post)
    (notifier,) = notifiers([Secret(f"discord://{'1' * 18}/{'t' * 64}")])
    notifier.send(Message(Alert(START, "row", "irrigate", "Dry."), "row: irrigate", "Dry."), b"\x89PNG")
    assert posts == ["words", "chart"]


def test_retries_back_off_to_an_hour_but_news_and_a_correction_do_not_wait(store, hook):
    config, minutes = notifying(hook.url("/hook")), []
    hook.refuses.add("Something")
    raise_alert(store, START, "first")
    for rounds in range(43):
        hook.tried.clear()
        now = START + rounds * ROUND
        assert deliver(store, config, now, UTC)
        minutes += [5 * rounds] * len(hook.tried)
    assert [later - earlier for earlier, later in pairwise(minutes)] == [5, 5, 10, 20, 40, 60, 60]
    raise_alert(store, now, "second")
    deliver(store, config, now, UTC)
    assert subjects(one["title"] for one in hook.tried) == ["first", "second"]
    hook.refuses.clear()
    end_waits(store)
    assert deliver(store, config, now, UTC) == []
    assert subjects(one["title"] for one in hook.taken) == ["first", "second"]


def test_a_clock_that_is_set_back_does_not_stop_the_retries(store, hook):
    config = notifying(hook.url("/hook"))
    hook.refuses.add("Something")
    raise_alert(store, START, "first")
    assert deliver(store, config, START, UTC) and deliver(store, config, START + 1000 * HOUR, UTC)
    hook.refuses.clear()
    assert deliver(store, config, START + HOUR, UTC) == []


def test_an_alert_that_is_always_refused_holds_up_no_other_and_its_recipient_is_told(store, hook):
    config, names = notifying(hook.url("/hook")), ["refused", "a", "b", "c", "d"]
    hook.refuses.add("about refused")
    left = []
    for hours, name in enumerate(names):
        raise_alert(store, START + hours * HOUR, name)
        left.append(bool(deliver(store, config, START + hours * HOUR, UTC)))
    assert subjects(one["title"] for one in hook.taken) == ["a", "b", "c", "Notification 1 (Webhook)", "d"]
    assert f"keeps refusing the `test` message of {START:%Y-%m-%d %H:%M}" in hook.taken[3]["message"]
    assert left == [True, True, True, True, False] and "undelivered" not in problems_of(store)


def test_a_recipient_that_refuses_the_news_of_a_refusal_stays_a_problem(store, hook):
    config = notifying(hook.url("/hook"))
    hook.refuses |= {"about refused", "keeps refusing"}
    for hours, name in enumerate(["refused", *"abcdefgh"]):
        raise_alert(store, START + hours * HOUR, name)
        assert deliver(store, config, START + hours * HOUR, UTC)
    assert subjects(one["title"] for one in hook.taken) == list("abcdefgh") and "undelivered" in problems_of(store)
    assert [alert.kind for alert in live_alerts(store)].count("refused") == 1


def test_a_long_outage_costs_two_tries_a_round_and_no_alert_even_behind_refused_ones(store, hook):
    config, names = notifying(hook.url("/hook")), ["refused 1", "refused 2", "a", "b", "refused 3"]
    hook.refuses |= {"about refused", "Something"}
    for name in names:
        raise_alert(store, START, name)
    for hours in range(10):
        hook.tried.clear()
        deliver(store, config, START + hours * HOUR, UTC)
    assert len(hook.tried) == 2
    hook.refuses.remove("Something")
    for hours in range(10, 14):
        deliver(store, config, START + hours * HOUR, UTC)
    assert sorted(subjects(one["title"] for one in hook.taken)) == ["a", "b"]


def test_each_recipient_hears_once_a_day_that_nothing_can_be_stored(tmp_path, mail):
    config, news = notifying(mail.notify_url(to=f"{ANN},{BOB}")), UnrecordedNews()
    mail.unknown.add(BOB)
    for rounds in range(12):
        news.send(config, tmp_path, START + rounds * ROUND, "The disk is full.")
    assert (len(mail.inboxes[ANN]), mail.refusals) == (1, 5)
    mail.unknown.clear()
    for hours in (2, 3, 24):
        assert news.send(config, tmp_path, START + hours * HOUR, "The disk is full.") == []
    assert [len(mail.inboxes[one]) for one in (ANN, BOB)] == [2, 1]
