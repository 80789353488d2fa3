"""A real ntfy, a real mail server and a real broker that speaks only MQTT 3.1.1, on loopback."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from email import message_from_bytes, policy

import requests
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.fakes.servers import Server, find_program, free_port

USER, PASSWORD = "grower", "s3cret-word"


class Ntfy(Server):
    """Asks for a password, and takes pictures."""

    program = find_program("ntfy")

    def __init__(self, folder):
        super().__init__()
        self.users = folder / "ntfy-users.db"
        self.arguments = [
            *("serve", "--config", os.devnull, "--listen-http", f"127.0.0.1:{self.port}", "--base-url", self.url),
            *("--cache-file", folder / "ntfy.db", "--attachment-cache-dir", folder / "ntfy-pictures"),
            *("--auth-file", self.users, "--auth-default-access", "deny-all"),
        ]

    def __enter__(self):
        super().__enter__()
        adding = [self.program, "user", "--config", os.devnull, "--auth-file", self.users, "add", "--role=admin", USER]
        subprocess.run(adding, env={"NTFY_PASSWORD": PASSWORD}, check=True, capture_output=True)
        return self

    def notify_url(self, topic="vines", password=PASSWORD):
        return f"ntfy://{USER}:{password}@127.0.0.1:{self.port}/{topic}"

    def get(self, url):
        response = requests.get(url, auth=(USER, PASSWORD))
        response.raise_for_status()
        return response.content

    def messages(self, topic="vines"):
        return [json.loads(line) for line in self.get(f"{self.url}/{topic}/json?poll=1").splitlines()]


class MailServer(Controller):
    """Asks for a password, and keeps what it takes in `mails`. It refuses the addresses in `unknown`."""

    def __init__(self):
        login = {"authenticator": self._let_in, "auth_required": True, "auth_require_tls": False}
        super().__init__(self, "127.0.0.1", free_port(), server_hostname="localhost", ready_timeout=60, **login)
        self.mails, self.unknown, self.refusals, self.inboxes = [], set(), 0, defaultdict(list)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def notify_url(self, password=PASSWORD, to="grower@example.org"):
        return f"mailto://{USER}:{password}@127.0.0.1:{self.port}?from=rig@example.org&to={to}"

    def _let_in(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login == (USER.encode(), PASSWORD.encode()), handled=False)

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address in self.unknown:
            self.refusals += 1
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        for address in envelope.rcpt_tos:
            self.inboxes[address].append(self.mails[-1]["Subject"])
        return "250 OK"


class OldBroker(Server):
    """aMQTT."""

    program = sys.executable

    def __init__(self, folder):
        super().__init__()
        settings = folder / "amqtt.yaml"
        listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{self.port}"}}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        settings.write_text(json.dumps({"listeners": listeners, "plugins": plugins}))
        self.arguments = ["-m", "amqtt.scripts.broker_script", "-c", settings]
