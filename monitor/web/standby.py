"""The page while the rig waits for its disk. It asks for no password, so it shows nothing but that."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus

from flask import Flask, render_template, request
from flask.typing import ResponseReturnValue

from monitor.config.web import WebSettings
from monitor.errors import ConfigError
from monitor.record.health.problems import NOTHING_STORED
from monitor.web.context import asked_by_script
from monitor.web.server import serving

log = logging.getLogger(__name__)


@contextmanager
def showing_standby(settings: WebSettings) -> Iterator[None]:
    app = Flask(__name__)

    @app.before_request
    def answer() -> ResponseReturnValue:
        if request.endpoint == "static":
            return app.send_static_file("page.css")
        body = {"error": NOTHING_STORED} if asked_by_script() else render_template("standby.html", harm=NOTHING_STORED)
        return body, HTTPStatus.SERVICE_UNAVAILABLE

    with ExitStack() as stack:
        try:
            if settings.enabled:
                log.info("The page is at %s", stack.enter_context(serving(app, settings)))
        except ConfigError as error:
            log.error("%s", error)
        yield
