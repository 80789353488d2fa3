"""Which topics this rig uses, so that no two rigs on one broker share a zone's.

Each rig keeps a retained sign with its zones under PREFIX/SITE/rigs/. A rig that finds one of its zones on the sign of
a rig that was there first moves to PREFIX/SITE-ID. It remembers that, since the broker may forget and the other rig may
be off for a while. `store/identity.py` explains signs, places and twins.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from monitor.config.advice import MqttSettings
from monitor.publish.mqtt_connection import Connection
from monitor.store.identity import Identity, RigSign, TopicMemory, recall


class BrokerSign(RigSign):
    zones: list[str]
    problems: list[str]


@dataclass(frozen=True)
class Address:
    """The topic root and the MQTT session of the daemon's connections."""

    root: str
    session: str  # under which the broker keeps reports while the rig is off


def root_topic(settings: MqttSettings, site: str) -> str:
    return f"{settings.prefix}/{quote(site, safe='')}"


def memory_of(rig: Identity, settings: MqttSettings, site: str) -> TopicMemory:
    """What the rig has learned about its topics. That does not hold under another prefix or site name."""
    root = root_topic(settings, site)
    return rig.topics if rig.topics.root == root else TopicMemory(root=root, site=site)


def address_of(folder: Path, settings: MqttSettings, site: str, now: datetime) -> Address | None:
    """The rig's topics and session. None until it has seen the broker's signs, from this place and these settings."""
    rig = recall(folder, now)
    memory = memory_of(rig, settings, site)
    if not memory.sign_topic:
        return None
    # The first rig of a site goes by its settings alone, so that it finds its session again after a wipe.
    root = root_topic(settings, memory.site)
    owner = (root, memory.first_cameras, rig.id) if memory.has_elder else (root, memory.first_cameras)
    return Address(root, f"vinepulse{hashlib.sha256(repr(owner).encode()).hexdigest()[:14]}")


@dataclass(frozen=True)
class TopicClaim:
    """One rig's visit to the broker. Its methods bring `rig` up to date with what they find."""

    broker: Connection
    rig: Identity
    settings: MqttSettings
    site: str  # as configured
    zones: set[str]
    _read: dict[str, dict[str, BrokerSign]] = field(default_factory=dict)  # by site, then by topic

    def choose_site(self) -> str:
        """The site's name in the topics that the rig may use. This changes nothing at the broker."""
        rig, memory = self.rig, memory_of(self.rig, self.settings, self.site).model_copy(deep=True)
        if not memory.yielded & self.zones:
            signs = self._signs(self.site).values()
            others = [sign for sign in signs if not rig.is_own(sign)]
            rig.part_from_twins(signs)
            for other in others:  # who has the topics keeps them, and age decides only where both have them
                is_elder = other.is_older_than(rig)
                shared = self.zones & set(other.zones)
                kept = set() if is_elder else memory.held
                memory.yielded |= shared - kept
                is_new_to_this_root = rig.topics.root != memory.root  # so the other was here first, whatever its age
                memory.has_elder |= is_elder or is_new_to_this_root
        if memory.yielded & self.zones:
            rig.part_from_twins(self._signs(rig.site_of_its_own(self.site)).values())
            memory.site, memory.held = rig.site_of_its_own(self.site), set()
        else:
            memory.site, memory.held = self.site, self.zones
        memory.sign_topic = rig.topics.sign_topic
        rig.topics = memory
        return memory.site

    def leave_sign(self, problems: Sequence[str]) -> list[BrokerSign]:
        """Chooses the topics, and removes the signs that the rig has left elsewhere. Returns its neighbours' signs."""
        rig, site = self.rig, self.choose_site()
        topic, signs = f"{root_topic(self.settings, site)}/rigs/{rig.id}-{rig.place}", self._signs(site)
        own = BrokerSign(**vars(rig), zones=sorted(self.zones), problems=list(problems))
        self.broker.retain(topic, own.model_dump_json())
        former = {rig.topics.sign_topic, *(where for where, sign in signs.items() if rig.is_own(sign))}
        for where in former - {topic, ""}:
            self.broker.retain(where, "")
        rig.topics.sign_topic = topic
        return [sign for sign in signs.values() if not rig.is_own(sign)]

    def take_over(self) -> None:
        """Forgets the rigs that have these zones. One that still runs signs again, and the younger moves again."""
        for topic, sign in self._signs(self.site).items():
            if self.zones.intersection(sign.zones):
                self.broker.retain(topic, "")
        self.rig.topics.yielded = set()

    def _signs(self, site: str) -> dict[str, BrokerSign]:
        if site not in self._read:
            self._read[site] = {}
            for topic, payload in self.broker.read_retained(f"{root_topic(self.settings, site)}/rigs/+").items():
                with suppress(ValueError):  # anyone may publish there
                    self._read[site][topic] = BrokerSign.model_validate_json(payload)
        return self._read[site]


def reason_for_moving(settings: MqttSettings, memory: TopicMemory) -> str | None:
    """The problem to report, or None while the rig uses the topics that its settings name."""
    if (used := root_topic(settings, memory.site)) == memory.root:
        return None
    return (
        f"Another rig on this broker uses the topics of {', '.join(sorted(memory.yielded))} under {memory.root}. "
        f"So this rig's advice and requests for water go to {used} instead. Give this rig a site name of its own, "
        "and point its controller to that. If the other rig is gone for good, run `vinepulse publish --take-over`."
    )
