"""From photos' counts to a vine's: each view gives one count, and distinct views are summed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from monitor.buds.names import in_row_order, named_alike

REPEATS = 7  # the most photos of a rig's view whose median is its count
REPEATS_WITHIN = timedelta(days=2)  # short, so that pruning shows soon
NEW_WINTER_AFTER = timedelta(days=150)  # without a photo of the vine
LAST_WINTER_WITHIN = timedelta(days=550)  # from the start of one winter to the end of the next
_SETTLED_REPEATS = 3  # photos, from which on that median is believed
_REFUSALS_IN_WORDS = {
    "coarse": "taken from too far",
    "scale": "the size of its buds is in doubt",
    "blank": "washed out",
    "dark": "too dark",
    "no model": "no buds are marked yet",
    "waiting": "still being counted",
    "unreadable": "the photo cannot be read",
    "marks unreadable": "your marks cannot be read",
}
_UNSURE = "the model is unsure, so check its circles"


def steady_count(counts: Sequence[int]) -> int:
    """The median of one view's counts, given oldest first. Of two middle values, the one seen last."""
    ranked = sorted(counts)
    middle = ranked[(len(ranked) - 1) // 2], ranked[len(ranked) // 2]
    return next(count for count in reversed(counts) if count in middle)


def counted(count: int, noun: str) -> str:
    """Such as "1 bud" or "3 buds"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def refusal_in_words(refusal: str) -> str:
    return _REFUSALS_IN_WORDS.get(refusal, refusal)


@dataclass(frozen=True)
class PhotoCount:
    """The buds counted in one photo of one view, or the reason why none were."""

    view: str
    time: datetime
    buds: int | None  # by the model
    refusal: str = ""  # why it gave no count
    model: str = ""
    marks: int | None = None  # the grower's count, if they have marked the photo
    hidden: int = 0  # among the marks
    uploaded: bool = False
    photo_id: int | None = None
    unsure: bool = False  # the model's count came with a warning


@dataclass(frozen=True)
class ViewCount:
    view: str
    buds: int | None
    photos: int  # behind the count
    current: bool  # there is a count, and it is up to date
    doubt: str
    marked: bool = False  # the count is the grower's
    photo_id: int | None = None  # the photo that best shows the count, or why there is none
    awaited: bool = False  # it had buds last winter, and has no photo of this one


@dataclass(frozen=True)
class VineCount:
    vine: str
    time: datetime  # of its last photo
    views: tuple[ViewCount, ...]
    keep: int | None = None  # buds that the grower wants to leave
    is_past: bool = False  # the count is of an earlier winter
    may_lack_views: bool = False  # it is counted by phone, and no earlier winter says how many views it has

    def name_of(self, view: ViewCount) -> str:
        """As the grower named it."""
        return view.view.removeprefix(f"{self.vine}/")

    @property
    def awaited(self) -> list[str]:
        return [self.name_of(view) for view in self.views if view.awaited]

    @property
    def counted_views(self) -> int:
        return sum(view.buds is not None for view in self.views)

    @property
    def marked_views(self) -> int:
        return sum(view.marked for view in self.views)

    @property
    def buds(self) -> int | None:
        return sum(view.buds or 0 for view in self.views) if self.counted_views else None

    @property
    def complete(self) -> bool:
        return all(view.current for view in self.views)

    @property
    def to_prune(self) -> int | None:
        """How many buds to cut off. An incomplete count gives no number, because a cut cannot be undone."""
        if self.keep is None or self.buds is None or not self.complete or self.is_past:
            return None
        if self.may_lack_views and self.buds <= self.keep:  # the rest of the vine may have more
            return None
        return max(self.buds - self.keep, 0)

    @property
    def note(self) -> str:
        return " ".join(f"{view.view}: {view.doubt}" for view in self.views if view.doubt)

    @property
    def headline(self) -> str:
        """Such as "at least 9 buds, in 2 of 3 views"."""
        if self.buds is None:
            return "no count"
        buds, views = counted(self.buds, "bud"), counted(len(self.views), "view")
        share = "" if self.marked_views == self.counted_views else "partly "
        theirs = f", {share}marked by you" if self.marked_views else ""
        when = ", in an earlier winter" if self.is_past else ""
        if self.counted_views < len(self.views):
            return f"at least {buds}, in {self.counted_views} of {views}{theirs}{when}"
        return f"{buds} in {views}{theirs}{when}"

    @property
    def pruning(self) -> str:
        """A sentence, or nothing without a number to keep."""
        if self.keep is None:
            return ""
        if self.is_past:
            return f"Keep {self.keep}. Count this winter's buds to see how many to prune."
        if not self.complete or self.buds is None:
            return f"Keep {self.keep}. Complete the count to see how many to prune."
        if self.to_prune is None:
            return f"Keep {self.keep}. Photograph any other spurs; if these are all, there is nothing to prune."
        if self.buds < self.keep:
            return f"Prune no more: that is {self.keep - self.buds} fewer than the {self.keep} to keep."
        return f"{self.to_prune or 'None'} still to prune, to keep {self.keep}."


@dataclass
class _PhoneView:
    """A view that the grower photographs. Each retake is deliberate, so the last photo with a count gives the count."""

    photos: list[PhotoCount] = field(default_factory=list)

    def add(self, seen: PhotoCount) -> None:
        self.photos.append(seen)

    def count(self, name: str, now: datetime) -> ViewCount:
        newest = self.photos[-1]
        why = refusal_in_words(newest.refusal)
        with_counts = [(seen, buds) for seen in self.photos if (buds := _count_of(seen)) is not None]
        if not with_counts:
            return _uncounted(name, why, newest)
        (last, buds), doubts = with_counts[-1], []
        if last is not newest:
            doubts.append(f"its newest photo has no count ({why}), so this is an earlier one's")
        if (age := now - last.time) > NEW_WINTER_AFTER:
            doubts.append(f"its count is {age.days} days old")
        current = not doubts
        if last.marks is None and len(with_counts) > 1:
            before, earlier = with_counts[-2]
            if buds < earlier and (before.marks is not None or before.model == last.model):
                doubts.append(f"down from {earlier} to {buds}, so pruned or partly hidden")
            elif buds > earlier:
                doubts.append(f"up from {earlier} to {buds}, so check its circles")
        if last.marks is None and last.unsure:
            doubts.append(_UNSURE)
        marked, doubt = last.marks is not None, _sentence(doubts)
        return ViewCount(name, buds, photos=1, current=current, doubt=doubt, marked=marked, photo_id=last.photo_id)


@dataclass
class _Marks:
    """The grower's count of a view that the rig goes on photographing."""

    seen: PhotoCount
    buds: int
    unpruned: int  # what the model counts while the wood is as it was marked


@dataclass
class _RigView:
    """A view that a fixed camera photographs again and again.

    The model's counts vary with the light, so their median is the count. The grower's marks overrule it until that
    median shows pruning.
    """

    repeats: list[tuple[PhotoCount, int]] = field(default_factory=list)  # since the marks
    marks: _Marks | None = None
    model: str = ""
    most: int = 0  # the highest settled count
    refused: PhotoCount | None = None  # since the last count; by daylight if there is one
    refusal: str = "no photo"

    @property
    def counts(self) -> list[int]:
        return [buds for _, buds in self.repeats]

    @property
    def standing_marks(self) -> _Marks | None:
        """The grower's marks, unless the model's later counts have settled below them."""
        if self.marks and self.repeats and steady_count(self.counts) < self.marks.unpruned:
            late = self.repeats[-1][0].time - self.marks.seen.time > REPEATS_WITHIN
            return None if late or len(self.repeats) >= _SETTLED_REPEATS else self.marks
        return self.marks

    def add(self, seen: PhotoCount) -> None:
        self.refusal = (seen.marks is None and refusal_in_words(seen.refusal)) or "no photo"
        if seen.marks is not None:
            self._add_marks(seen, seen.marks)
        elif seen.buds is not None:
            self._add_repeat(seen, seen.buds)
        elif seen.refusal != "dark" or not self.refused:
            self.refused = seen

    def _add_marks(self, seen: PhotoCount, buds: int) -> None:
        expected = [buds - seen.hidden, *([] if seen.buds is None else [seen.buds])]
        expected += [steady_count(self.counts)] if self.repeats and seen.model == self.model else []
        self.marks = _Marks(seen, buds, unpruned=min(expected))
        self.repeats, self.model, self.most = [], seen.model, buds

    def _add_repeat(self, seen: PhotoCount, buds: int) -> None:
        recent = [repeat for repeat in self.repeats if seen.time - repeat[0].time <= REPEATS_WITHIN]
        if seen.model != self.model:  # two models' counts do not compare
            marks = self.standing_marks
            self.marks = marks and replace(marks, unpruned=min(marks.unpruned, buds))
            self.model, self.most, recent = seen.model, marks.buds if marks else 0, []
        elif self.repeats and not self.standing_marks and (len(self.repeats) >= _SETTLED_REPEATS or not recent):
            self.most = max(self.most, steady_count(self.counts))
        self.repeats = [*recent, (seen, buds)][-REPEATS:]

    def count(self, name: str, now: datetime) -> ViewCount:
        counts, marks = self.counts, self.standing_marks
        last = self.repeats[-1][0] if self.repeats else marks and marks.seen
        if not last:
            return _uncounted(name, self.refusal, self.refused)
        current = (age := now - last.time) <= REPEATS_WITHIN
        doubts = [] if current else [f"its count is {age.days} days old ({self.refusal} since)"]
        if marks:
            visible = marks.buds - marks.seen.hidden
            if counts and not max(marks.unpruned, visible - 1) <= steady_count(counts) <= marks.buds + 1:
                doubts.append(f"you marked {marks.buds}, and later photos show {steady_count(counts)}")
            doubt, photo_id = _sentence(doubts), marks.seen.photo_id
            return ViewCount(name, marks.buds, photos=1, current=current, doubt=doubt, marked=True, photo_id=photo_id)
        buds = steady_count(counts)
        allowed_spread = 1 if len(counts) >= _SETTLED_REPEATS else 0
        if buds < self.most:
            doubts.append(f"down from {self.most} to {buds}, so pruned or partly hidden")
        elif max(counts) - min(counts) > allowed_spread:
            doubts.append(f"its photos show from {min(counts)} to {max(counts)}")
        if 2 * sum(seen.unsure for seen, _ in self.repeats) > len(counts):
            doubts.append(_UNSURE)
        photo_id = next(seen.photo_id for seen, own in reversed(self.repeats) if own == buds)
        return ViewCount(name, buds, photos=len(counts), current=current, doubt=_sentence(doubts), photo_id=photo_id)


class VineTally:
    """Adds up a vine from its photos, given in time order. A view keeps its last count until it gives a new one.

    A new winter starts with no counts, and is incomplete until last winter's views by phone have a photo again.
    """

    def __init__(self, vine: str) -> None:
        self._vine = vine
        self._views: dict[str, _RigView | _PhoneView] = {}
        self._last_had_buds: dict[str, datetime] = {}  # by phone view; one that is pruned away drops out
        self._last_winter: datetime | None = None  # the last phone photo with buds before this winter
        self.latest: datetime | None = None

    def add(self, seen: PhotoCount) -> None:
        if self.latest and seen.time - self.latest > NEW_WINTER_AFTER:
            self._views.clear()
            self._last_winter = max(self._last_had_buds.values(), default=None)
        self._views.setdefault(seen.view, _PhoneView() if seen.uploaded else _RigView()).add(seen)
        self.latest = seen.time
        if seen.uploaded and _count_of(seen):
            self._last_had_buds[seen.view] = seen.time
        elif _count_of(seen) == 0:
            self._last_had_buds.pop(seen.view, None)

    def count(self, now: datetime, expected_views: Iterable[str] = (), keep: int | None = None) -> VineCount:
        seen = self._views if self.latest and now - self.latest <= NEW_WINTER_AFTER else {}
        views: dict[str, _RigView | _PhoneView] = {name: _RigView() for name in expected_views} | seen
        counts = {name: views[name].count(name, now) for name in in_row_order(views)}
        for name, first in named_alike(name for name in counts if isinstance(views[name], _PhoneView)).items():
            twice = f"it is named like {first}, so its buds may count twice. Merge the two."
            counts[name] = replace(counts[name], current=False, doubt=twice)
        for name, time in self._last_had_buds.items():
            if name not in counts and now - time <= LAST_WINTER_WITHIN:
                doubt = "not photographed yet this winter."
                counts[name] = ViewCount(name, buds=None, photos=0, current=False, doubt=doubt, awaited=True)
        in_order = tuple(counts[name] for name in in_row_order(counts))
        is_by_phone = any(isinstance(view, _PhoneView) for view in views.values())
        knows_last_winter = self._last_winter is not None and now - self._last_winter <= LAST_WINTER_WITHIN
        time = self.latest if seen and self.latest else now
        return VineCount(self._vine, time, in_order, keep, may_lack_views=is_by_phone and not knows_last_winter)


def _uncounted(view: str, why: str, photo: PhotoCount | None) -> ViewCount:
    photo_id = photo.photo_id if photo else None
    return ViewCount(view, buds=None, photos=0, current=False, doubt=f"not counted ({why}).", photo_id=photo_id)


def _count_of(seen: PhotoCount) -> int | None:
    return seen.buds if seen.marks is None else seen.marks


def _sentence(doubts: Sequence[str]) -> str:
    return "; ".join(doubts) + "." * bool(doubts)
