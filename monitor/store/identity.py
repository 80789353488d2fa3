"""Who this rig is to the services that it shares with other rigs.

A data folder can be copied, so an id alone does not tell two rigs apart. Each rig therefore leaves a sign with every
service: its id, the place where it runs, and when it last ran. Another place's sign with the same id is this rig's
former self, unless it went on running after this folder was taken from it. Then they are twins, and the younger takes
a new id.

The id is in the database, so that backups hold it. The rest is in a file that backups leave out, so that a restored rig
succeeds the one that made the backup, and so that it can be read while the database cannot.
"""

import hashlib
import re
import secrets
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from weakref import WeakSet

from pydantic import AwareDatetime, BaseModel, Field

from monitor.errors import StoreError
from monitor.files.writing import write_durably
from monitor.store.database import Store
from monitor.store.influx_tables import InfluxLinkRow

IDENTITY_FILE = "rig.json"
_TICK = timedelta(microseconds=1)
_signed_in: WeakSet[Store] = WeakSet()  # since they were opened


class RigSign(BaseModel):
    id: str = Field(pattern=r"^\w+$")
    place: str  # a digest of the machine and the data folder
    since: AwareDatetime  # when it came to this place
    last_run: AwareDatetime  # it only ever rises, whatever the clock does

    def is_older_than(self, other: "RigSign") -> bool:
        return (self.since, self.place, self.id) < (other.since, other.place, other.id)


class TopicMemory(BaseModel):
    """What the rig has learned at the broker about the topics that its settings name."""

    root: str = ""  # PREFIX/SITE as configured
    site: str = ""  # as in the topics that it uses
    held: set[str] = set()  # the zones whose topics under `root` it uses
    yielded: set[str] = set()  # those that it has left to another rig
    has_elder: bool = False  # another rig was under `root` before it
    first_cameras: list[str] = []  # they name its session at the broker, which must outlast a renaming
    sign_topic: str = ""  # empty until the broker has been asked from this place


class Identity(RigSign):
    inherited_until: AwareDatetime  # what ran at another place up to then was this rig
    topics: TopicMemory = TopicMemory()
    has_met_twin: bool = False  # since `last_run`; the twin needs a newer sign to see that this rig still runs

    def is_own(self, sign: RigSign) -> bool:
        """Whether this rig left it: as it is now, or before it was moved, restored or wiped."""
        same_id, same_place = sign.id == self.id, sign.place == self.place
        return (same_id and same_place) or ((same_id or same_place) and sign.last_run <= self.inherited_until)

    def site_of_its_own(self, site: str) -> str:
        """The name under which it publishes if another rig has the site's topics."""
        return f"{site}-{self.id}"

    def site_in_topics(self, site: str) -> str:
        return self.topics.site if self.topics.site == self.site_of_its_own(site) else site

    def twins_among(self, signs: Iterable[RigSign]) -> list[RigSign]:
        return [sign for sign in signs if sign.id == self.id and not self.is_own(sign)]

    def part_from_twins(self, signs: Iterable[RigSign]) -> None:
        """Takes a new id if an older twin is among the signs."""
        twins = self.twins_among(signs)
        self.has_met_twin |= bool(twins)
        if any(twin.is_older_than(self) for twin in twins):
            self.id = _id_of_copy(self.id, self.place)


def recall(folder: Path, now: datetime) -> Identity:
    """Reads the rig's identity, with no database and no write. One that has never signed in gets a stand-in id."""
    return _read(folder, now) or _newcomer(_place_of(folder), folder, now)


@contextmanager
def signing_in(store: Store, now: datetime, sign_lasts: timedelta = timedelta()) -> Iterator[Identity]:
    """Yields the rig's identity for one exchange of signs with a service. What the block changes in it is kept.

    A running rig shows the same sign again for `sign_lasts`, since each new one costs a write to the memory card.
    """
    with store.lock("identity", wait=True):
        with store.reading() as session:
            link = session.get(InfluxLinkRow, 1)
        identity = _read(store.folder, now)
        is_stored = identity is not None and link is not None and identity.id == link.rig and store in _signed_in
        if identity is None:
            identity = _newcomer(link.rig if link else secrets.token_hex(4), store.folder, now)
        elif link and identity.id not in (link.rig, _id_of_copy(link.rig, identity.place)):  # another rig's backup
            identity = _newcomer(link.rig, store.folder, now)
        is_recent = identity.since <= identity.last_run <= now < identity.last_run + sign_lasts
        if identity.has_met_twin or not (is_stored and is_recent):
            identity.last_run, identity.has_met_twin = max(now, identity.last_run + _TICK), False
            _save(store, identity)  # first, since no sign may be newer than what a moved folder knows of
            _signed_in.add(store)
        before = identity.model_copy(deep=True)
        try:
            yield identity
        finally:
            if identity != before:
                _save(store, identity)


def forget_other_place(folder: Path) -> None:
    """Deletes an identity that was made on another machine or in another folder. Call it in a restore.

    A spare card that was cloned long ago then succeeds the rig that made the backup, and is not taken for its twin.
    """
    path = folder / IDENTITY_FILE
    with suppress(OSError, ValueError):
        if Identity.model_validate_json(path.read_bytes()).place != _place_of(folder):
            path.unlink()


def _newcomer(rig_id: str, folder: Path, now: datetime) -> Identity:
    return Identity(id=rig_id, place=_place_of(folder), since=now, last_run=now, inherited_until=now)


def _read(folder: Path, now: datetime) -> Identity | None:
    try:
        identity = Identity.model_validate_json((folder / IDENTITY_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    if identity.place != (place := _place_of(folder)):  # moved or copied
        identity.place, identity.topics.sign_topic = place, ""
        identity.since, identity.inherited_until = max(now, identity.last_run + _TICK), identity.last_run
    return identity


def _save(store: Store, identity: Identity) -> None:
    path = store.folder / IDENTITY_FILE
    try:
        write_durably(path, identity.model_dump_json(indent=1).encode())
    except OSError as error:
        raise StoreError(f"{path} cannot be written: {error.strerror}. Check its disk.") from error
    with store.reading() as session:
        link = session.get(InfluxLinkRow, 1)
    if link is None or link.rig != identity.id:
        with store.writing() as session:  # without a destination, every point is sent again
            session.merge(InfluxLinkRow(id=1, rig=identity.id, destination="", context="", delivered_at=None))


def _id_of_copy(original_id: str, place: str) -> str:
    """Not random, so that a copy keeps it when a backup from before the parting is restored."""
    return _digest(original_id, place)


def _place_of(folder: Path) -> str:
    return _digest(_machine(), str(folder.resolve()))


def _machine() -> str:
    """From the hardware, since /etc/machine-id is cloned with the card."""
    return _board_serial() or str(uuid.getnode())


@cache
def _board_serial() -> str | None:
    """A Raspberry Pi has one. Unlike a network address it is the same offline, and in a container."""
    with suppress(OSError):
        if found := re.search(r"^Serial\s*: 0*([1-9a-f]\w*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return found[1]
    return None


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
