"""Network cameras that answer each HTTP request with one picture."""

import time
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr

from drivers.devices import CameraError, Conditions, Shot
from drivers.settings import CameraDriver

if TYPE_CHECKING:
    import requests

TIMEOUT_S = 15.0
MAX_PICTURE_MB = 60
_CHUNK_BYTES = 4096
_PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG")
_STREAM_TYPES = ("multipart/", "video/")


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
        picture = _fetch(self.url.get_secret_value())
        if self.settle_s:  # a camera may hand out a picture that it kept from before the lamp came on
            time.sleep(self.settle_s)
            picture = _fetch(self.url.get_secret_value())
        keep(Shot(picture))


def _fetch(url: str) -> bytes:
    """Fetches one picture. The library's errors are not passed on: they quote the address, and so its password."""
    import requests  # every command loads the drivers, and few need this

    try:
        with requests.Session() as session, warnings.catch_warnings():
            session.trust_env = False  # a proxy is for the internet, and the camera is not there
            session.verify = False  # a camera signs its own certificate
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
            with _logged_in_response(session, url) as response:
                return _picture_in(response)
    except requests.Timeout:
        raise CameraError("The camera does not answer. Check its address, network and power.") from None
    except requests.exceptions.ChunkedEncodingError:
        raise CameraError("The camera broke off its picture. Check its network and power.") from None
    except (requests.RequestException, ValueError):
        raise NoSnapshotError("The camera cannot be reached. Check its address, network and power.") from None


def _logged_in_response(session: "requests.Session", url: str) -> "requests.Response":
    """Gets the address, and logs in if asked. Digest is preferred, since Basic shows the password to the network."""
    from requests.auth import HTTPBasicAuth, HTTPDigestAuth

    parts = urlsplit(url)
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    response = session.get(address, timeout=TIMEOUT_S, stream=True)
    if response.status_code not in (401, 403) or parts.username is None:
        return response
    response.close()
    user, password = unquote(parts.username), unquote(parts.password or "")
    offers_digest = "digest " in response.headers.get("WWW-Authenticate", "").lower()
    login = HTTPDigestAuth(user, password) if offers_digest else HTTPBasicAuth(user.encode(), password.encode())
    return session.get(address, auth=login, timeout=TIMEOUT_S, stream=True)


def _picture_in(response: "requests.Response") -> bytes:
    if response.status_code in (401, 403):
        raise CameraError("The camera cannot be opened: it refuses the login. Check the user and password.")
    if not response.ok:
        raise CameraError(f"The camera answered {response.status_code}. Check the address in the camera's manual.")
    if response.headers.get("Content-Type", "").lower().startswith(_STREAM_TYPES):
        raise NoSnapshotError("The address gives a stream. Use the camera's snapshot address, or `driver: rtsp`.")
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
