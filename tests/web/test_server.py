import socket
from datetime import UTC, datetime

from drivers.devices import Conditions, Shot
from monitor.record.intake import Intake
from monitor.web import server
from monitor.web.today import home
from tests.fakes import discs
from tests.fakes.fruit import table
from tests.fakes.pages import started, words
from tests.fakes.rigs import exported, stored_photos, wait_until, write_config


def test_marks_saved_on_the_running_daemon_shape_its_next_photo(cli, store, tmp_path):
    (uploads := tmp_path / "uploads").mkdir()
    camera = {"name": "row-3", "driver": "folder", "path": str(uploads), "quiet_s": 0}
    write_config(tmp_path, cameras=[camera], web={"port": 0}, storage={"reserve_gb": 0})
    with started(tmp_path, "run") as (browser, address):
        assert address.startswith("http://127.0.0.1:")
        assert "not running" not in browser.get(address).text
        marks = {"name": "row-3", "bunches": [{"name": "left", "region": [0, 0, 100, 120]}]}
        assert browser.post(f"{address}setup/marks", json=marks).json() == {}
        intake = Intake(store, UTC)  # hands the daemon a photo without waiting for a slot
        intake.keep("row-3", Shot(discs.png()), Conditions(datetime.now(UTC), False, None), clock_set=True)
        browser.post(f"{address}diary", data={"kind": "other"})
        wait_until(lambda: table(store, "bunches"))
    assert [(row["bunch"], row["berries"]) for row in exported(cli, "bunches")] == [("left", "4")]


def test_serve_shows_stored_data_until_stopped(site, tmp_path):
    site("thirsty", cameras=[])
    with started(tmp_path, "serve", "--port", "0") as (browser, address):
        assert "On 2026-06-11 the vine needed water" in browser.get(address).text


def test_serve_starts_a_data_folder_only_when_asked(cli, tmp_path, monkeypatch, request):
    write_config(tmp_path, cameras=[])
    assert "Nothing is stored" in cli("serve").err
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    with started(tmp_path, "serve", "--create", "--port", "0") as (browser, address):
        assert "Take a photo" in browser.get(f"{address}buds/").text


def test_a_busy_port_stops_no_photo_and_is_tried_again(site, cli, monkeypatch):
    monkeypatch.setattr(server, "RETRY_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as other_program:
        port = other_program.getsockname()[1]
        rig = site(script=["photo"], web={"port": port})
        refused = cli("serve")
        assert refused.code == 1 and f"port {port}" in refused.err and "`web.port`" in refused.err
        with server.beside_the_daemon(rig.page):
            wait_until(lambda: "cannot listen" in cli("status").out)
            assert rig.cycle.shoot() == {} and rig.cycle.catch_up() == []
            assert len(stored_photos(rig.page.store)) == 1
            other_program.close()
            wait_until(lambda: "cannot listen" not in cli("status").out)
    socket.create_server(("127.0.0.1", port)).close()


def test_a_fault_in_the_page_is_a_message_and_no_more(site, monkeypatch, caplog):
    rig = site()
    monkeypatch.setattr(home, "answer_now", lambda *_: 1 / 0)
    response = rig.client.get("/")
    assert response.status_code == 500 and "The page failed" in words(response) and "Zero" not in response.text
    monkeypatch.setattr("monitor.web.app.create_app", lambda _: 1 / 0)
    with server.beside_the_daemon(rig.page):
        wait_until(lambda: "failed to start" in caplog.text)
