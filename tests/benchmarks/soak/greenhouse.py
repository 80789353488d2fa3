"""The installed program as a process, and all that it talks to. Nothing in the program is replaced but its clock."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import requests
import yaml

from tests.benchmarks.bench_install import CHECKOUT, run
from tests.benchmarks.soak import story
from tests.benchmarks.soak.vine import Vine
from tests.fakes import modbus_board
from tests.fakes.broker import Mosquitto
from tests.fakes.grower import Grower
from tests.fakes.influx import InfluxDB
from tests.fakes.receiver import Receiver
from tests.fakes.rigs import wait_until
from tests.fakes.servers import free_port

MESSENGERS = ("/phone", "/mail")
DISK_MB, DEADLINE_S = 900, 5
_IDLE_S = 0.12


class NetworkCamera(ThreadingHTTPServer):
    """Shows the vine, lit only if the relay is really closed."""

    def __init__(self, vine, lamp_is_on):
        super().__init__(("127.0.0.1", 0), _Snapshot)
        self.vine, self.lamp_is_on, self.asked = vine, lamp_is_on, threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def show(self, moment):
        self.vine.live_until(moment)
        self.lit_view = self.vine.view(lamp_on=True)
        self.asked.clear()


class _Snapshot(BaseHTTPRequestHandler):
    def do_GET(self):
        camera, faults = self.server, story.faults_at(self.server.vine.time)
        camera.asked.set()
        if "camera hanging" in faults:
            time.sleep(2 * DEADLINE_S)
        elif "camera unplugged" not in faults:
            jpeg = camera.lit_view if camera.lamp_is_on() else camera.vine.view(lamp_on=False)
            with suppress(ConnectionError):  # the daemon was killed
                self.send_response(200)
                self.send_header("Content-Length", len(jpeg))
                self.end_headers()
                self.wfile.write(jpeg)

    def log_message(self, *_):
        pass


class Greenhouse(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.disk, self.programs = folder, folder / "disk", folder / "venv" / "bin"
        self.data, self.process, self.page_port = self.disk / "data", None, free_port()
        self.disk.mkdir()
        run(folder, "mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "none", self.disk)
        self.callback(run, folder, "umount", "--lazy", self.disk)
        self.relay_port = self.enter_context(modbus_board.serving())
        self.broker, self.influxdb = self.enter_context(Mosquitto(folder)), self.enter_context(InfluxDB(folder))
        self.grower = Grower(self._vinepulse, folder, "row", self.broker, self.influxdb)
        self.receiver, self.vine = self.enter_context(Receiver()), Vine()
        self.camera = NetworkCamera(self.vine, self.lamp_is_on)
        self.callback(lambda: self.process and self.kill())
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self._environment |= {"PYTHONPATH": str(Path(__file__).with_name("fast_clock")), "CLOCK_OFFSET": f"{folder}/s"}
        (folder / "config.yaml").write_text(yaml.safe_dump(self._configuration()))
        run(folder, sys.executable, "-m", "venv", "venv")

    def _configuration(self):
        camera = {"name": "row", "driver": "rtsp", "url": f"http://127.0.0.1:{self.camera.server_port}/now.jpg"}
        relay = {"driver": "modbus", "host": "127.0.0.1", "port": self.relay_port, "coil": 0}
        return {
            "data": str(self.data),
            "site": story.SITE,
            "schedule": {"every_minutes": story.SLOT.seconds // 60},
            "winter": story.WINTER,
            "storage": {"reserve_gb": 0.1},
            "cameras": [camera | {"skip_frames": 0, "lamp": "led", "deadline_s": DEADLINE_S, "retry_wait_s": 0}],
            "lamps": [{"name": "led", "settle_s": 0, **relay}],
            "web": {"port": self.page_port},
            "alerts": {"notify": [self.receiver.url(path) for path in MESSENGERS]},
            "mqtt": {"host": "127.0.0.1", "port": self.broker.port},
            "influxdb": self.influxdb.settings(),
        }

    def describe_timer(self):
        """As the grower does after the upgrade."""
        zone = {"name": "row", "bunches": ["row"], "timer": story.TIMER | {"reports": True}}
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self._configuration() | {"zones": [zone]}))

    def install(self, commit=None):
        """That commit by its git URL, or else the checkout as it stands."""
        source = f"git+file://localhost{CHECKOUT}@{commit}" if commit else CHECKOUT.as_uri()
        run(self.folder, self.programs / "pip", "install", "--upgrade", f"vinepulse[modbus] @ {source}", "time-machine")

    def _vinepulse(self, *arguments):
        command = [self.programs / "vinepulse", *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self._environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def set_clock(self, moment):
        (self.folder / "next").write_text(str(moment.timestamp() - time.time()))
        (self.folder / "next").replace(self._environment["CLOCK_OFFSET"])
        if self.process:
            self.process.send_signal(signal.SIGUSR1)

    def start(self):
        with (self.folder / "log.txt").open("a") as log:
            self.process = psutil.Popen(
                [self.programs / "vinepulse", "run"],
                cwd=self.folder,
                env=self._environment,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self._page_answers)

    def _page_answers(self):
        assert self.process.poll() is None, "the daemon has ended"
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{self.page_port}/static/page.css").ok

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0
        self.process = None

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None

    def cpu_s(self):
        return sum(self.process.cpu_times()[:2])

    def _cpu_s_with_cameras(self):
        """Each shot is taken by a process of its own, while the daemon waits."""
        total_s = self.cpu_s()
        for child in self.process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                total_s += sum(child.cpu_times()[:2])
        return total_s

    def settle(self):
        """Until the daemon has nothing left to do. Returns whether the lamp is then off."""
        lamp_due, before_s = time.monotonic() + 4 * DEADLINE_S, None
        while before_s != (before_s := self._cpu_s_with_cameras()) or (
            self.lamp_is_on() and time.monotonic() < lamp_due
        ):
            time.sleep(_IDLE_S)
        assert self.process.poll() is None, "the daemon has ended"
        return not self.lamp_is_on()

    def lamp_is_on(self):
        return modbus_board.coil_is_on(self.relay_port)

    def suffer(self, fault, begins):
        """Those of the camera, the lamp and the clock follow from the time alone."""
        match fault:
            case "broker down" | "InfluxDB down":
                server = self.broker if fault == "broker down" else self.influxdb
                server.stop() if begins else server.start()
            case "messenger down":
                self.receiver.down = {MESSENGERS[0]} if begins else set()
            case "power cut" if begins:
                self.kill()
            case "disk refusing writes":  # as a memory card that turns read-only under open files
                self.process.rlimit(psutil.RLIMIT_FSIZE, (0 if begins else psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
            case "disk full" if begins:
                subprocess.run("cat /dev/zero >filler", shell=True, cwd=self.disk, capture_output=True)
            case "disk full":
                (self.disk / "filler").unlink()

    def state_on_page(self):
        page = requests.get(f"http://127.0.0.1:{self.page_port}/")
        page.raise_for_status()
        return re.search(r'<section class="answer ([\w-]+)', page.text)[1]
