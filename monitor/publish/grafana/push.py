"""Installs the data source and the dashboards through Grafana's HTTP API. Doing it again changes nothing."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from monitor.config.influx import InfluxSettings
from monitor.errors import ConfigError
from monitor.publish.grafana.dashboards import dashboards
from monitor.publish.grafana.panels import SOURCE_UID, Json
from monitor.publish.messages import DeliveryError

_FOLDER_UID = "vinepulse"
_NAME = "Vinepulse"
_TIMEOUT_S = 20


def data_source(influx: InfluxSettings, url: str, login: str | None) -> Json:
    """Grafana's description of the InfluxDB. `login` is `user:password` on InfluxDB 1, and a token on the others."""
    source: Json = {"uid": SOURCE_UID, "name": _NAME, "type": "influxdb", "access": "proxy", "url": url}
    details = {"dbName": influx.bucket, "httpMode": "GET"}
    if login and influx.version == 1:
        user, colon, password = login.partition(":")
        if not colon:
            raise ConfigError("For InfluxDB 1, write GRAFANA_INFLUXDB_LOGIN as user:password.")
        source |= {"user": user, "secureJsonData": {"password": password}}
    elif login:
        details["httpHeaderName1"] = "Authorization"
        source["secureJsonData"] = {"httpHeaderValue1": f"Token {login}"}
    return source | {"jsonData": details}


def push(url: str, token: str, source: Json) -> Iterator[str]:
    """Installs the data source and the dashboards, and yields each dashboard's address."""
    try:
        from grafana_client import GrafanaApi
        from grafana_client.client import GrafanaException
    except ImportError:
        raise ConfigError("This needs the `grafana` extra. In Vinepulse's folder: pip install '.[grafana]'") from None

    def exists(fetch: Callable[[str], Any], uid: str) -> bool:
        try:
            fetch(uid)
        except GrafanaException as error:
            if error.status_code != 404:
                raise
            return False
        return True

    grafana = GrafanaApi.from_url(f"{url}/", token, _TIMEOUT_S)  # it appends "api" as it is
    try:
        if exists(grafana.datasource.get_datasource_by_uid, SOURCE_UID):
            grafana.datasource.update_datasource_by_uid(SOURCE_UID, source)
        else:
            grafana.datasource.create_datasource(source)
        if not exists(grafana.folder.get_folder, _FOLDER_UID):
            grafana.folder.create_folder(_NAME, _FOLDER_UID)
        for board in dashboards():
            order = {"dashboard": board | {"id": None}, "folderUid": _FOLDER_UID, "overwrite": True}
            answer = grafana.dashboard.update_dashboard(order)
            if not isinstance(answer, dict) or answer.get("uid") != board["uid"]:
                raise DeliveryError(f"{url} does not answer as Grafana does. Check --url.")
            yield f"{url}/d/{board['uid']}"
    except GrafanaException as error:
        remedy = (
            "GRAFANA_TOKEN must belong to a service account with the Admin role"
            if error.status_code in (401, 403)
            else "Check --url. What provisioning files have installed cannot be pushed over"
        )
        raise DeliveryError(f"Grafana at {url} did not take it: {error.message[:300]}. {remedy}.") from None
    except (OSError, ValueError) as error:  # their texts may quote the token
        raise DeliveryError(f"Grafana at {url} does not answer ({type(error).__name__}). Check --url.") from None


def write_dashboards(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for board in dashboards():
        path = folder / f"{board['uid']}.json"
        path.write_text(json.dumps(board, indent=2) + "\n", encoding="utf-8")
        yield path
