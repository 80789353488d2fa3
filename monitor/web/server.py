"""Listens for browsers, on threads of its own."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from http import HTTPStatus
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from monitor.config.web import WebSettings
from monitor.errors import ConfigError, VinepulseError
from monitor.record.health.problems import report_problem
from monitor.web.context import TOO_LARGE, Page
from monitor.web.following import follow_config_file

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 64_000_000
RETRY_S = 60.0
FILE_CHECKED_EVERY_S = 10.0
PAGE_PROBLEM = "page"


class _Refusal(ErrorTask):
    """The server refuses a huge request before the page sees it, and so has to explain that itself."""

    def execute(self) -> None:
        request: Any = self.request
        error = request.error
        if error.code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            words = f'<meta name="viewport" content="width=device-width"><p>{TOO_LARGE} <a href="/buds/">Go back</a>.'
            headers = [("Content-Type", "text/html; charset=utf-8")]
            error.to_response = lambda _: (f"{error.code} {error.reason}", headers, f"<!doctype html>{words}".encode())
        super().execute()


class _Channel(HTTPChannel):
    error_task_class = _Refusal


def listening(page: Page) -> AbstractContextManager[str]:
    """Serves the rig's page while the block lasts, and yields its address."""
    from monitor.web.app import create_app  # here, so that loading it neither delays nor stops the daemon's first photo

    return serving(create_app(page), page.config.web)


@contextmanager
def serving(app: Flask, settings: WebSettings) -> Iterator[str]:
    host, port = settings.host, settings.port
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # a name that cannot be encoded is a TypeError
        raise ConfigError(
            f"The page cannot listen on {host}, port {port}: {str(error).partition(' (while')[0]}. "
            "Stop the program that uses that port, or change `web.port` or `web.host`."
        ) from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    channels: dict[int, Any] = {}
    server: Any = create_server(
        app,
        channels,
        sockets=[listener],
        threads=6,
        asyncore_use_poll=True,
        max_request_body_size=MAX_BODY_BYTES,
        max_request_header_size=32_000,
        channel_timeout=30,
        outbuf_high_watermark=2**40,  # a paused download waits in a file, and holds neither a thread nor the database
    )
    server.channel_class = _Channel
    thread = threading.Thread(target=server.run, name="page", daemon=True)
    thread.start()
    try:
        shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
        yield f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}/"
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))  # only its own thread may close them
        thread.join(timeout=5)


@contextmanager
def beside_the_daemon(page: Page) -> Iterator[None]:
    """Serves the page in the background.

    Whatever keeps the page from starting becomes a problem of the rig, and is tried again. Nothing is raised.
    """
    ending = threading.Event()

    def report(problem: str | None) -> None:
        with suppress(VinepulseError):
            report_problem(page.store, page.clock.now(), PAGE_PROBLEM, page.config.site.name, problem)

    def serve() -> None:
        while page.config.web.enabled and not ending.is_set():
            try:
                with listening(page) as address:
                    log.info("The page is at %s", address)
                    report(None)
                    while not ending.wait(FILE_CHECKED_EVERY_S):
                        follow_config_file(page)
                    return
            except VinepulseError as error:
                report(f"{error} Photos are still taken.")
            except Exception:
                log.exception("The page failed to start; please report this. Photos are still taken.")
            if not ending.wait(RETRY_S):
                follow_config_file(page)
        if not page.config.web.enabled:
            report(None)

    thread = threading.Thread(target=serve, name="page keeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join(timeout=15)
