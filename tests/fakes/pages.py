"""Reading the rig's page, with and without a browser."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import requests
from flask import template_rendered

# The headless shell is the same engine without the browser's windows, and runs these tests for under half the work.
CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium") or shutil.which("chromium-browser")
WITH_DISCS = (
    "from monitor.record.berries import measuring; from tests.fakes import discs; from monitor.cli.main import main; "
    "measuring.load_measurer = discs.load_measurer; main()"
)


@contextmanager
def started(folder, *arguments):
    """Yields a session and the page's address, and expects a clean end on SIGTERM."""
    command = [sys.executable, "-c", WITH_DISCS, "--config", folder / "config.yaml", "--data", folder / "data"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with (
        subprocess.Popen(
            [*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        ) as program,
        requests.Session() as browser,
    ):
        browser.trust_env = False
        try:
            yield browser, next(found[0] for line in program.stdout if (found := re.search(r"http://\S+", line)))
            program.terminate()
            assert "Traceback" not in program.communicate(timeout=60)[0] and program.returncode == 0
        finally:
            program.kill()


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


def words(response):
    """What a reader sees, on one line."""
    text = re.sub("<br>|</dt>", " ", response.text)
    return " ".join(html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", "", text)).split())


def banner(response):
    """The answer's colour and headline."""
    tone, headline = re.search(r'<section class="answer (\w+)">\s*<h1>(.*?)</h1>', response.text).groups()
    return tone, html.unescape(headline)


def chart(client, address="/"):
    """The first panel of the description that the page draws."""
    shown = {}
    with template_rendered.connected_to(lambda _, context, **__: shown.update(context)):
        assert client.get(address).status_code == 200
    return (shown.get("chart") or shown["curve"].chart()).panels[0]


def marks(panel, name):
    return [mark for mark in panel.marks if mark.name == name]


def runs(markup, style="solid"):
    """The stretches of the first such line as drawn, each a list of (x, y)."""
    outline = re.search(f'<path d="([^"]+)"[^>]* class="line {style}"', markup)[1].replace("h.01", "")
    return [[tuple(map(float, point.split(","))) for point in run.split()] for run in outline.split("M")[1:]]


def targets(markup):
    """What can be tapped: its share of the width, its height, its words and its photo."""
    return json.loads(re.search(r'<script type="application/json"[^>]*>(.*?)</script>', markup)[1])["targets"]


def undo_address(response):
    """Where the page's Undo button leads, or None if it shows none."""
    found = re.search(r'class="notice undoable".*?action="(/undo/\w+)"', response.text, re.S)
    return found and found[1]
