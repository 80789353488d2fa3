"""Every command and configuration that the manual shows is one that this version accepts."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from monitor.cli.main import app
from monitor.config.loading import parse_config
from tests import reference_pages

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
# Up to a pipe, a comment or the next command. In `sudo -u vinepulse` and the like it is a user's name.
COMMAND = re.compile(r"(?:^|/bin/|&& |; do |\| )vinepulse (.+?)(?= +#|;| &&| \|| >|$)", re.MULTILINE)
NOT_ITS_FAULT = re.compile(r"does not exist|'(?:[A-Z]+|\$\w+)'(?: is|\.)")  # the reader's own file, or a placeholder
UNFINISHED = re.compile(r"^Missing|requires an argument|^Usage")


def commands_in(text):
    """Each with whether it must be complete: in a sentence, a command may go by its name alone."""
    prose = FENCE.sub("", text)
    blocks = [body for kind, body in FENCE.findall(text) if kind in ("", "sh", "bash")]
    for block in blocks + re.findall(r"^ {4}(\S.*)", prose, re.MULTILINE):
        yield from ((command, True) for command in COMMAND.findall(block.replace("\\\n", " ")))
    for span in re.findall(r"`([^`]+)`", prose):
        yield from ((command, False) for command in COMMAND.findall(" ".join(span.split())))


@pytest.fixture(scope="module")
def refusal_of():
    """What the real command line says against a command, whose own code is not run."""
    root = typer.main.get_command(app)
    commands = [root]
    for command in commands:
        command.callback = None
        commands += getattr(command, "commands", {}).values()

    def refusal(text, complete):
        try:
            root.main(shlex.split(re.sub(r"[][]|\.\.\.", "", text)), "vinepulse", standalone_mode=False)
        except Exception as error:  # Typer does not export the class
            message = error.format_message()
            excused = NOT_ITS_FAULT.search(message) or (not complete and UNFINISHED.search(message))
            return None if excused else message

    return refusal


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_is_accepted(page, refusal_of):
    refusals = {text: refusal_of(text, complete) for text, complete in commands_in(page.read_text("utf-8"))}
    assert {text: refusal for text, refusal in refusals.items() if refusal} == {}


@pytest.mark.parametrize("text", ["imprt x --camera a", "import x", "status --all", "demo --seed one", "status now"])
def test_a_wrong_command_would_be_found(text, refusal_of):
    assert list(commands_in(f"```sh\nsudo /opt/venv/bin/vinepulse {text}  # a remark\n```")) == [(text, True)]
    assert refusal_of(text, complete=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_configuration_is_accepted(page):
    for kind, body in FENCE.findall(page.read_text("utf-8")):
        if kind == "yaml":
            parse_config(page, body.encode())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)", FENCE.sub("", page.read_text("utf-8"))):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", one).lower().replace(" ", "-") for one in headings], target


def test_the_pages_that_are_made_from_the_code_are_current():
    assert [path.name for path, text in reference_pages.pages().items() if path.read_text("utf-8") != text] == []


def test_the_guide_is_short():
    assert len((ROOT / "docs" / "guide.md").read_text("utf-8").split()) < 5000
