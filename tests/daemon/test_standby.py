"""The real daemon on a real disk that is full or read-only: a small tmpfs, in namespaces of its own."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from monitor.record.health.problems import NOTHING_STORED
from monitor.store.database import DATABASE_NAME
from tests.fakes import quick_vinepulse
from tests.fakes.receiver import Receiver, retained
from tests.fakes.rigs import wait_until, write_config
from tests.fakes.servers import free_port

PROJECT = Path(__file__).parents[2]
# What brings each fault about, and what ends it.
FAULTS = {
    "full": ("cat /dev/zero >disk/filler || true", "rm disk/filler"),
    "read-only": ("mount -o remount,bind,ro disk", "mount -o remount,bind,rw disk"),
    "too full to upgrade": ("cat /dev/zero >disk/filler; truncate -s -200K disk/filler", "rm disk/filler"),
}


@pytest.fixture
def inside(tmp_path):
    """Gives the arguments that run a command where `disk` is mounted."""
    (tmp_path / "disk").mkdir()
    script = "mount -t tmpfs -o size=64m none disk && echo mounted && read _"
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces, to mount a small disk")
        yield ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--wd"]


def page_of(port):
    with suppress(requests.ConnectionError):
        return requests.get(f"http://127.0.0.1:{port}/", timeout=60).text
    return ""


@pytest.mark.parametrize(("fault", "data"), [("read-only", "current"), ("full", None), ("too full to upgrade", "0.2")])
def test_the_daemon_says_so_everywhere_and_goes_on_by_itself(inside, store, tmp_path, mosquitto, influxdb, fault, data):
    environment = os.environ | {"PYTHONPATH": str(PROJECT), "XDG_STATE_HOME": str(tmp_path / "home")}
    vinepulse = [*inside, sys.executable, quick_vinepulse.__file__, "--data", "disk/data"]

    def shell(script):
        subprocess.run([*inside, "sh", "-c", script], check=True, capture_output=True)

    def titles():
        return [one["title"] for one in receiver.messages("/hook")]

    store.close()
    if data == "0.2":
        shutil.copy(PROJECT / "tests/compatibility/0.2/data" / DATABASE_NAME, store.folder)
    if data:
        shell("cp -r data disk/")
    shell(FAULTS[fault][0])
    with Receiver() as receiver:
        write_config(
            tmp_path,
            cameras=[{"name": "row", "driver": "folder", "path": str(tmp_path / "home")}],
            alerts={"notify": [receiver.url("/hook")], "heartbeat": receiver.url("/beat", "http")},
            mqtt={"host": "127.0.0.1", "port": mosquitto.port},
            influxdb=influxdb.settings(),
            web={"port": (port := free_port())},
            storage={"reserve_gb": 0},
        )
        with subprocess.Popen([*vinepulse, "run"], env=environment) as daemon:
            try:
                wait_until(lambda: daemon.poll() is not None or titles())
                status = subprocess.run([*vinepulse, "status"], env=environment, capture_output=True, text=True)
                assert daemon.poll() is None and NOTHING_STORED in page_of(port)
                assert NOTHING_STORED in status.stdout and fault in status.stdout, status
                wait_until(lambda: "summary" in influxdb.post("query", {"q": "SELECT * FROM health"}).text)
                assert fault in influxdb.rows("SELECT summary FROM health")[0]["summary"]
                wait_until(lambda: "vinepulse/vinepulse/problems" in retained(mosquitto.port))
                topics = retained(mosquitto.port)
                assert fault in json.loads(topics["vinepulse/vinepulse/problems"])["problems"][0]
                assert topics["vinepulse/vinepulse/zones/row/state"] == "unknown"
                assert [path for path, _ in receiver.taken] == ["/hook"]

                shell(FAULTS[fault][1])
                wait_until(lambda: daemon.poll() is not None or ("/beat", b"") in receiver.taken)
                assert (
                    titles().count("vinepulse: nothing can be stored") == 1 and "vinepulse: working again" in titles()
                )
                wait_until(lambda: "Diary" in page_of(port))
                assert NOTHING_STORED not in page_of(port) + retained(mosquitto.port)["vinepulse/vinepulse/problems"]
            finally:
                daemon.terminate()
        assert daemon.returncode == 0
