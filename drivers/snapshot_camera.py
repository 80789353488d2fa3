"""Network cameras that answer each HTTP request with one picture."""

import hashlib
import socket
import ssl
import time
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, Field, SecretStr, ValidationError

from drivers.devices import CameraError, Conditions, Shot
from drivers.settings import CameraDriver

if TYPE_CHECKING:
    import requests

TIMEOUT_S = 15.0
MAX_PICTURE_MB = 60
_CHUNK_BYTES = 4096
_PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG")
_STREAM_TYPES = ("multipart/", "video/")
_HTTPS_PORT = 443
_NEW_CERTIFICATE = (
    "The camera shows another certificate than before, so its password was not sent. If you have reset or replaced it, "
    "save its address again under Set-up, Cameras, or delete its file under `cameras/` in the data folder."
)


class NoSnapshotError(CameraError):
    """What answers is not a single picture. It may be a stream."""


class SnapshotCamera(CameraDriver):
    driver: Literal["snapshot"] = "snapshot"
    """A network camera's [snapshot address](rig.md#network-cameras)."""
    url: SecretStr
    """Such as `http://admin:password@192.168.1.20/snapshot.jpg`. An attempt fails after 15 s of silence."""
    settle_s: float = Field(default=2, ge=0, le=60)
    """The first picture is discarded, and the photo is fetched this much later. With 0, the first is the photo."""

    def capture(self, conditions: Conditions, keep: Callable[[Shot], None]) -> None:
        """The libraries' errors are not passed on: they quote the address, and so its password."""
        import requests  # every command loads the drivers, and few need this

        try:
            certificate = _trusted_certificate(self.url.get_secret_value(), conditions.memory)
            picture = self._fetch(certificate)
            if self.settle_s:  # a camera may hand out a picture that it kept from before the lamp came on
                time.sleep(self.settle_s)
                picture = self._fetch(certificate)
        except (requests.Timeout, TimeoutError):
            raise CameraError("The camera does not answer. Check its address, network and power.") from None
        except requests.exceptions.ChunkedEncodingError:
            raise CameraError("The camera broke off its picture. Check its network and power.") from None
        except (OSError, ValueError):
            raise NoSnapshotError("The camera cannot be reached. Check its address, network and power.") from None
        keep(Shot(picture, memory=certificate.model_dump_json(indent=2) if certificate else None))

    def _fetch(self, certificate: "_Certificate | None") -> bytes:
        with _session_trusting(certificate) as session, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
            with self._logged_in_response(session) as response:
                return _picture_in(response)

    def _logged_in_response(self, session: "requests.Session") -> "requests.Response":
        """Gets the address, and logs in if asked. Digest is preferred, since Basic sends the password itself."""
        from requests.auth import HTTPBasicAuth, HTTPDigestAuth

        parts = urlsplit(self.url.get_secret_value())
        address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        response = session.get(address, timeout=TIMEOUT_S, stream=True)
        if response.status_code not in (401, 403) or parts.username is None:
            return response
        response.close()
        user, password = unquote(parts.username), unquote(parts.password or "")
        offers_digest = "digest " in response.headers.get("WWW-Authenticate", "").lower()
        login = HTTPDigestAuth(user, password) if offers_digest else HTTPBasicAuth(user.encode(), password.encode())
        return session.get(address, auth=login, timeout=TIMEOUT_S, stream=True)


class _Certificate(BaseModel):
    host: str
    port: int
    sha256: str


def _trusted_certificate(url: str, memory: str | None) -> _Certificate | None:
    """Cameras sign their own, so the first that an address shows is trusted. None for an `http` address."""
    parts = urlsplit(url)
    if parts.scheme != "https":
        return None
    shown = _shown_certificate(parts.hostname or "", parts.port or _HTTPS_PORT)
    try:
        known = _Certificate.model_validate_json(memory or "")
    except ValidationError:  # there is none yet, or another driver left it
        return shown
    if known == shown or (known.host, known.port) != (shown.host, shown.port):
        return shown
    try:  # one from an authority is renewed every few months
        return _shown_certificate(shown.host, shown.port, from_authority=True)
    except ssl.SSLCertVerificationError:
        raise CameraError(_NEW_CERTIFICATE) from None


def _shown_certificate(host: str, port: int, *, from_authority: bool = False) -> _Certificate:
    context = ssl.create_default_context()
    if not from_authority:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with context.wrap_socket(socket.create_connection((host, port), TIMEOUT_S), server_hostname=host) as connection:
        content = connection.getpeercert(binary_form=True) or b""
    return _Certificate(host=host, port=port, sha256=hashlib.sha256(content).hexdigest())


def _session_trusting(certificate: _Certificate | None) -> "requests.Session":
    from requests import Session
    from requests.adapters import HTTPAdapter

    session = Session()
    session.trust_env = False  # a proxy is for the internet, and the camera is not there
    session.verify = False  # no authority is asked. Each connection must show the trusted certificate instead
    if certificate:
        adapter = HTTPAdapter()
        adapter.poolmanager.connection_pool_kw["assert_fingerprint"] = certificate.sha256
        session.mount("https://", adapter)
    return session


def _picture_in(response: "requests.Response") -> bytes:
    if response.status_code in (401, 403):
        raise CameraError("The camera cannot be opened: it refuses the login. Check the user and password.")
    if not response.ok:
        raise CameraError(f"The camera answered {response.status_code}. Check the address in the camera's manual.")
    if response.headers.get("Content-Type", "").lower().startswith(_STREAM_TYPES):
        raise NoSnapshotError("The address gives a stream. Use the camera's snapshot address, or add it as a stream.")
    content = bytearray()
    for chunk in response.iter_content(_CHUNK_BYTES):
        content += chunk
        if len(content) > MAX_PICTURE_MB * 1e6:
            raise CameraError(f"The camera sent over {MAX_PICTURE_MB} MB. Check that this is its snapshot address.")
        if len(content) >= _CHUNK_BYTES and not content.startswith(_PICTURE_STARTS):
            break
    if not content.startswith(_PICTURE_STARTS):
        raise NoSnapshotError("The address gives no picture. Look up the snapshot address in the camera's manual.")
    return bytes(content)
