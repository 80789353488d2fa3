"""Talks to InfluxDB 1, 2 or 3, synchronously, and sorts its answers by what can be done about them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

import numpy as np
from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from urllib3.exceptions import HTTPError

from monitor.config.influx import InfluxSettings
from monitor.publish.deadline import within_deadline
from monitor.publish.influx_schema import WITHDRAWN, nanoseconds
from monitor.publish.messages import DeliveryError, OutageError, failure_for
from monitor.store.identity import RigSign
from monitor.store.influx_cursor import HeldPoints, PointKey

BATCH_POINTS = 2000
MOST_SPLITS = 24  # enough to single out two bad points; with more, their whole kind is likely at fault
_CONNECT_AND_READ_MS = (5000, 60_000)
_POINTS_AT_FAULT = (400, 413, 422)
_NOT_OFFERED = (400, 401, 403, 404, 405, 501)
_IN_THE_FILE = "in the configuration file"  # the page has no form for InfluxDB


@dataclass(frozen=True)
class Server:
    settings: InfluxSettings
    client: InfluxDBClient

    def prove(self, line: str) -> None:
        """Writes one plain point, as nothing less proves the login and the database, or makes a missing one."""
        status, words = self._post([line])
        if self.settings.version == 1 and "database not found" in words:  # only an administrator may
            self._query("POST", f"CREATE DATABASE {json.dumps(self.settings.bucket, ensure_ascii=False)}")
            status, words = self._post([line])
        if status != 204:  # also a 400 or 422, with which InfluxDB 3 refuses a database
            raise self._explained(status, words)

    def write(self, lines: Mapping[PointKey, str]) -> dict[PointKey, str]:
        """Writes the points, and returns the reason for each that was refused. It halves a batch to find them."""
        refused: dict[PointKey, str] = {}
        for _, kind in groupby(sorted(lines), lambda key: key.measurement):
            keys, splits = list(kind), 0
            batches = [keys[start : start + BATCH_POINTS] for start in range(0, len(keys), BATCH_POINTS)]
            while batches:
                status, words = self._post(map(lines.__getitem__, batch := batches.pop()))
                if status == 204:
                    continue
                if status not in _POINTS_AT_FAULT:
                    raise self._explained(status, words)
                if len(batch) == 1 or words.endswith(f"dropped={len(batch)}") or splits == MOST_SPLITS:
                    refused |= dict.fromkeys(batch, words[:300])
                else:
                    batches += batch[len(batch) // 2 :], batch[: len(batch) // 2]
                    splits += 1
        return refused

    def delete(self, rig: str, measurement: str, first_ns: int, last_ns: int) -> bool:
        """Deletes the rig's points in that time. Returns False if the server does not do that for this user."""
        if self.settings.version == 3:
            return False
        if self.settings.version == 1:
            status, answer = self._query("POST", f'DELETE FROM "{measurement}" WHERE {_own(rig, first_ns, last_ns)}')
        else:
            # Whether or not the server counts the end in, no other point lies within a nanosecond.
            start, stop = (f"{np.datetime64(time_ns, 'ns')}Z" for time_ns in (first_ns, last_ns + 1))
            order = {"start": start, "stop": stop, "predicate": f'_measurement="{measurement}" AND rig="{rig}"'}
            status, answer = self._call("POST", "/api/v2/delete", order)
        if status >= 300 and status not in _NOT_OFFERED:
            raise self._explained(status, str(answer))
        return status < 300

    def read(self, rig: str, measurements: Iterable[str], first: datetime, last: datetime) -> HeldPoints | None:
        """The rig's points. None if the server does not tell, since a token may be for writing only."""
        own = _own(rig, nanoseconds(first), nanoseconds(last))
        sources = ", ".join(f'"{name}"' for name in measurements)
        status, found = self._query("GET", f"SELECT * FROM {sources} WHERE {own} GROUP BY *")
        if status != 200 or not all("time" in series.get("columns", ()) for series in found):
            return None  # VictoriaMetrics only pretends
        points: HeldPoints = {}
        for series in found:
            tags = tuple(sorted((name, value) for name, value in series["tags"].items() if value))
            for time_ns, *values in series["values"]:
                names = {name for name, value in zip(series["columns"][1:], values, strict=True) if value is not None}
                points[PointKey(series["name"], time_ns, tags)] = None, frozenset(names - {WITHDRAWN})
        return points

    def signs(self, own: RigSign, first: datetime) -> list[RigSign]:
        """The latest signs that other machines have left under this rig's tag. Empty if the server does not tell."""
        others = f"\"rig\" = '{own.id}' AND \"place\" != '{own.place}' AND time >= {nanoseconds(first)}"
        query = f'SELECT "place", "since", "last_run" FROM "delivery" WHERE {others} ORDER BY time DESC LIMIT 100'
        status, found = self._query("GET", query)
        signs = []
        for series in found if status == 200 else ():
            for values in series.get("values", ()):
                with suppress(ValueError):  # a point without a sign
                    signs.append(RigSign(id=own.id, **dict(zip(series["columns"], values, strict=True))))
        return signs

    def _post(self, lines: Iterable[str]) -> tuple[int, str]:
        path = "/write" if self.settings.version == 1 else "/api/v2/write"
        status, words = self._call("POST", path, "\n".join(lines).encode(errors="replace"))
        return status, str(words)

    def _query(self, method: str, query: str) -> tuple[int, Any]:
        """Runs InfluxQL through the API of InfluxDB 1, which 2 and 3 have kept."""
        match self._call(method, "/query", b"", q=query, epoch="ns"):
            case 200, {"results": [dict() as result]} if not result.keys() & {"error", "partial"}:
                return 200, result.get("series", [])
            case status, answer:
                return 400 if status < 300 else status, answer

    def _call(self, method: str, path: str, body: bytes | dict[str, str], **parameters: str) -> tuple[int, Any]:
        """Makes one request, and returns its status and answer.

        The client's own `write` knows no InfluxDB 1, and takes a hotspot's login page for success.
        """
        url, bucket, org = self.settings.url, self.settings.bucket, self.settings.org or "none"
        parameters |= {"bucket": bucket, "org": org} if "v2" in path else {"db": bucket}
        parameters |= {"precision": "ns"} if path == "/api/v2/write" else {}
        kind = "text/plain; charset=utf-8" if isinstance(body, bytes) else "application/json"
        request = {"query_params": list(parameters.items()), "body": body, "response_type": "object"}
        request["header_params"] = {"Content-Type": kind, "Accept": "application/json"}
        try:
            answer, status, _ = within_deadline(url, lambda: self.client.api_client.call_api(path, method, **request))
        except ApiException as error:
            if not error.status:
                raise DeliveryError(f"No secure connection to {url}. Check https, and its certificate.") from None
            return error.status, " ".join(_words_of(error.body or "").split())
        except (HTTPError, OSError) as error:
            remedy = "Nothing is lost. Check the server and the network."
            raise OutageError(f"{url} does not answer ({type(error).__name__}). {remedy}") from None
        except UnicodeError:
            remedy = f"Check `influxdb.url` {_IN_THE_FILE}."
            raise DeliveryError(f"{url} does not answer as InfluxDB does. {remedy}") from None
        return status, answer

    def _explained(self, status: int, words: str) -> DeliveryError:
        settings = self.settings
        quoted = f": '{words[:300]}'" if status in _POINTS_AT_FAULT else ""  # other answers may echo the login
        start = f"{settings.url} answered {status}{quoted}. Nothing is lost."
        if status in (401, 403):
            keys = "`influxdb.username` and `password`" if settings.version == 1 else "`influxdb.token` and `version`"
            right = f"the right to write to '{settings.bucket}'"
            return DeliveryError(f"{start} Check {keys} {_IN_THE_FILE}, and {right}.")
        if failure_for(status) is OutageError:
            return OutageError(f"{start} The server is busy or in trouble: see its log.")
        return DeliveryError(
            f"{start} Check `influxdb.url`, `version`, `org` and `bucket` {_IN_THE_FILE}, and create "
            f"'{settings.bucket}' on the server if it is missing."
        )


def _own(rig: str, first_ns: int, last_ns: int) -> str:
    return f"\"rig\" = '{rig}' AND time >= {first_ns} AND time <= {last_ns}"


def _words_of(body: str) -> str:
    with suppress(ValueError):
        match json.loads(body):
            case {"data": [{"error_message": words}, *_] | {"error_message": words}}:
                return str(words)
            case {"message": words} | {"error": words}:
                return str(words)
    return body


@contextmanager
def connect(settings: InfluxSettings) -> Iterator[Server]:
    token = settings.token.reveal().strip() if settings.token else None
    if token and not (token.isascii() and token.isprintable()):
        raise DeliveryError(f"`influxdb.token` {_IN_THE_FILE} holds a line break or odd characters. Copy it again.")
    if settings.password:
        token = f"{settings.username}:{settings.password.reveal()}"
    basic = settings.password is not None
    with InfluxDBClient(settings.url, token, timeout=_CONNECT_AND_READ_MS, auth_basic=basic) as client:
        yield Server(settings, client)
