"""What every command shares: the configuration, the data folder and the time zone."""

from __future__ import annotations

import gc
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from monitor.errors import ConfigError, StoreError
from monitor.measure.photo_files import DateOrder

if TYPE_CHECKING:
    from monitor.config.settings import Config
    from monitor.record.update import PhotoWork
    from monitor.store.database import Store

DEMO_MARKER = ".demo"
DEFAULT_CONFIG = Path("config.yaml")
PROGRESS_EVERY_S = 5

CsvOption = Annotated[Path | None, typer.Option("--csv", help="Write the table to this file, replacing it.")]
DateOrderOption = Annotated[DateOrder | None, typer.Option("--date-order", help="For dates such as 03-04-2024.")]


def read_timezone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ConfigError(f"The time zone '{name}' is unknown. Give one such as Europe/Paris.") from error


TimezoneOption = Annotated[
    ZoneInfo | None,
    typer.Option(parser=read_timezone, metavar="ZONE", help="Zone of times without an offset, such as Europe/Paris."),
]


@dataclass
class Rig:
    """The global options, resolved when first needed."""

    config_option: Path | None = None
    data_option: Path | None = None
    default_config: Path = DEFAULT_CONFIG

    @property
    def config_path(self) -> Path:
        return self.config_option or self.default_config

    @cached_property
    def config(self) -> Config:
        from monitor.config.loading import load_config
        from monitor.config.settings import Config

        return load_config(self.config_path) if self.config_option or self.default_config.exists() else Config()

    @property
    def data_folder(self) -> Path:
        from platformdirs import user_data_path

        return (self.data_option or self.config.data or user_data_path("vinepulse")).absolute()

    def timezone(self, option: ZoneInfo | None = None) -> ZoneInfo:
        """`--timezone`, else `site.timezone`, else the machine's."""
        from tzlocal import get_localzone

        try:
            return option or self.config.site.timezone or get_localzone()
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ConfigError(
                "This machine's time zone is unknown. Set `site.timezone`, such as Europe/Paris."
            ) from error

    @property
    def config_source(self) -> Path | None:
        return self.config_path if self.config_path.exists() else None

    def check_data_folder(self) -> None:
        """Refuses a missing disk or a lost database."""
        from monitor.store.database import refuse_loss
        from monitor.store.guards import require_data_disk

        require_data_disk(self.data_folder)
        refuse_loss(self.data_folder)

    def has_store(self) -> bool:
        from monitor.store.database import DATABASE_NAME

        self.check_data_folder()
        return (self.data_folder / DATABASE_NAME).exists()

    def require_store(self) -> None:
        if not self.has_store():
            raise StoreError(
                f"Nothing is stored in {self.data_folder} yet. Check --data, or start with `vinepulse run` or `import`."
            )

    @contextmanager
    def open_store(self, *, create: bool = False, for_reading: bool = False) -> Iterator[Store]:
        """Opens the store, and takes the configuration in.

        Only commands that add data pass `create`, so a mistyped `--data` is an error and not an empty table.
        With `for_reading`, a full or read-only disk is no error: the command works on a copy in memory.
        """
        from monitor.record.adopting import adopt
        from monitor.store.database import Store

        if create:
            self.check_data_folder()
        else:
            self.require_store()
        with Store(self.data_folder, for_reading=for_reading) as store:
            if not (store.folder / DEMO_MARKER).exists():  # the demo is a rig of its own
                adopt(store, self.config, datetime.now(UTC), self.config_source)
            yield store

    def update(self, store: Store, photo_work: PhotoWork | None = None) -> list[str]:
        """Updates the record. Returns a line for each photo that could not be measured."""
        from monitor.record.update import update

        outcome = update(store, datetime.now(UTC), photo_work, progress=show_progress)
        for remark in outcome.remarks:
            tell(remark)
        if outcome.failures:
            raise StoreError("\n".join(outcome.failures))
        return outcome.bad_photos


def rig_of(context: typer.Context) -> Rig:
    rig: Rig = context.obj
    return rig


@cache
def load_record() -> None:
    """Imports the record with garbage collection off, which would take a quarter of a quick command's time."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or it looks through every installed package
    gc.disable()
    try:
        import_module("monitor.record.update")
        gc.freeze()
    finally:
        gc.enable()


def show_progress(items: Sequence[Any], description: str) -> Iterator[Any]:
    """A bar on a terminal; elsewhere, a line now and then."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal:
        yield from track(items, escape(description), console=console, transient=True)
        return
    told_at = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - told_at > PROGRESS_EVERY_S:
            tell(f"{description}: {done} of {len(items)}")
            told_at = time.monotonic()
        yield item


def tell(message: str) -> None:
    """Prints a remark on standard error, which keeps standard output for results."""
    print(message, file=sys.stderr)
