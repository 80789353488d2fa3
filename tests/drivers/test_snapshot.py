"""A network camera's snapshot address, from its line in the configuration to an HTTP server."""

import base64
import hashlib
import ssl
import subprocess
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from drivers import snapshot_camera
from drivers.devices import CameraError
from monitor.config.settings import Config
from tests.drivers.test_cameras import DAY, LIT_JPEG, UNLIT_JPEG, shots_of

USER, PASSWORD = "admin", "p@ss/w#r:d é"
CHALLENGES = {"basic": 'Basic realm="cam"', "digest": 'Digest realm="cam", nonce="n0nce", qop="auth"'}


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def is_logged_in(self):
        scheme, _, proof = self.headers.get("Authorization", "").partition(" ")
        self.server.schemes.add(scheme)
        if scheme == "Digest" and "digest" in self.server.logins:
            given = parse_keqv_list(parse_http_list(proof))
            exchange = "n0nce", given["nc"], given["cnonce"], "auth", md5("GET", self.path)
            return given["response"] == md5(md5(USER, "cam", PASSWORD), *exchange)
        if scheme == "Basic" and "basic" in self.server.logins:
            return base64.b64decode(proof).decode() == f"{USER}:{PASSWORD}"
        return not self.server.logins

    def do_GET(self):
        status, body = self.server.answers[0] if self.is_logged_in() else (401, b"")
        if status == 200 and len(self.server.answers) > 1:
            del self.server.answers[0]
        self.send_response(status)
        for login in self.server.logins * (status == 401):
            self.send_header("WWW-Authenticate", CHALLENGES[login])
        self.send_header("Content-Length", len(body) + self.server.missing_bytes)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """With `certificates` it speaks TLS. Each connection uses one up, and the last stays."""

    certificates = ()

    def get_request(self):
        connection, address = super().get_request()
        if self.certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificates.pop(0) if self.certificates[1:] else self.certificates[0])
            connection = context.wrap_socket(connection, server_side=True)
        return connection, address


@pytest.fixture
def certificates(tmp_path):
    """Two that are signed by themselves, each in one file with its key."""
    paths = [tmp_path / "own.pem", tmp_path / "other.pem"]
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=camera"
    for path in paths:
        options = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path
        subprocess.run([*request.split(), *options], check=True, capture_output=True)
    return paths


@pytest.fixture
def camera():
    """Its first picture is from before the lamp came on."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answers, server.logins = [(200, UNLIT_JPEG), (200, LIT_JPEG)], []
        server.schemes, server.missing_bytes = set(), 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def shot_from(camera, driver="snapshot", password=PASSWORD, memory=None):
    scheme = "https" if camera.certificates else "http"
    url = f"{scheme}://{USER}:{password}@127.0.0.1:{camera.server_port}/snap.cgi?channel=1"
    keys = {"settle_s": 0.01} if driver == "snapshot" else {"skip_frames": 1}
    config = Config.model_validate({"cameras": [{"name": "a", "driver": driver, "url": url, **keys}]})
    (shot,) = shots_of(config.cameras[0].build(), replace(DAY, memory=memory))
    return shot


def photo_from(camera, driver="snapshot", password=PASSWORD):
    return shot_from(camera, driver, password).content


@pytest.mark.parametrize("driver", ["snapshot", "rtsp"])
def test_only_the_certificate_of_the_first_photo_gets_the_password(camera, certificates, driver):
    own, other = certificates
    camera.logins, camera.certificates = ["basic"], [own]
    memory = shot_from(camera, driver).memory
    assert shot_from(camera, driver, memory=memory).content == LIT_JPEG
    camera.certificates, camera.schemes = [other], set()
    with pytest.raises(CameraError, match="another certificate"):
        shot_from(camera, driver, memory=memory)
    assert camera.schemes == set()
    assert shot_from(camera, driver).memory != memory


def test_every_connection_of_a_shot_must_show_that_certificate(camera, certificates):
    camera.logins, camera.certificates = ["basic"], certificates
    with pytest.raises(CameraError):
        shot_from(camera)
    assert camera.schemes == set()


def test_a_renewed_certificate_from_an_authority_is_trusted(camera, certificates, monkeypatch):
    first, renewed = certificates
    camera.certificates = [first]
    memory = shot_from(camera).memory
    monkeypatch.setenv("SSL_CERT_FILE", str(renewed))
    camera.certificates = [renewed]
    assert shot_from(camera, memory=memory).memory != memory


@pytest.mark.parametrize("driver", ["snapshot", "rtsp"])
@pytest.mark.parametrize("logins", [[], ["basic"], ["digest"], ["basic", "digest"], ["digest", "basic"]])
def test_the_photo_is_a_fresh_picture_byte_for_byte(camera, driver, logins):
    camera.logins = logins
    assert photo_from(camera, driver) == LIT_JPEG
    assert ("Basic" in camera.schemes) == (logins == ["basic"])


@pytest.mark.parametrize("driver", ["snapshot", "rtsp"])
@pytest.mark.parametrize("login", CHALLENGES)
def test_a_wrong_password_is_named_and_not_shown(camera, driver, login, capfd):
    camera.logins = [login]
    with pytest.raises(CameraError, match="refuses the login") as error:
        photo_from(camera, driver, "wrong-horse")
    assert "wrong-horse" not in f"{error.value} {capfd.readouterr()}"


@pytest.mark.parametrize(
    ("answer", "missing_bytes", "words"),
    [
        ((404, b""), 0, "answered 404"),
        ((200, b"<html>Log in</html>"), 0, "gives no picture"),
        ((200, LIT_JPEG), 100, "broke off"),
        ((200, LIT_JPEG + bytes(2_000_000)), 0, "over 1 MB"),
    ],
    ids=["not found", "a web page", "cut off", "too large"],
)
def test_what_is_no_picture_gets_its_own_remedy(camera, monkeypatch, answer, missing_bytes, words):
    monkeypatch.setattr(snapshot_camera, "MAX_PICTURE_MB", 1)
    camera.answers, camera.missing_bytes = [answer], missing_bytes
    with pytest.raises(CameraError, match=words):
        photo_from(camera)
