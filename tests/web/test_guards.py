import socket
from dataclasses import replace

import pytest
import requests
from sqlalchemy import update

from monitor.config.web import WebSettings
from monitor.errors import ConfigError
from monitor.store.tables import PhotoRow
from monitor.web.app import create_app
from monitor.web.login import guards
from tests.fakes import discs
from tests.fakes.pages import words
from tests.fakes.rigs import exported, stored_photos

PASSWORD = "v\N{LATIN SMALL LETTER E WITH ACUTE}raison-26"
LOCKED = {"port": 0, "password": PASSWORD, "names": ["Vines.Example"]}


@pytest.mark.parametrize("web", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": "rig.local"}, {"names": ["a.example"]}])
def test_anything_but_loopback_needs_a_password(site, web):
    with pytest.raises(ConfigError, match=r"line \d+: web\.\w+: .*needs a `password`"):
        site(web=web)


def test_serve_refuses_another_address_without_a_password(cli, store):
    outcome = cli("serve", "--host", "0.0.0.0")
    assert outcome.code == 1 and "Set a `password`" in outcome.err


def test_an_empty_variable_is_no_password(site, monkeypatch):
    monkeypatch.setenv("PAGE_PASSWORD", "")
    with pytest.raises(ConfigError, match="too short"):
        site(web={"password": "${PAGE_PASSWORD}"})


@pytest.mark.parametrize(
    ("web", "known", "unknown"),
    [
        ({}, ["localhost:8420", "127.0.0.1", "[::1]:8420"], ["vines.example", "192.0.2.7", "127.0.0.1.example"]),
        (LOCKED, ["192.0.2.7:8420", "vines.example", socket.gethostname()], ["other.example", "localhost.example"]),
    ],
)
def test_the_page_answers_only_to_its_own_names(site, web, known, unknown):
    client = site(web=web).client  # in process: no name is looked up or reached
    for host in known:
        assert client.get("/static/page.css", headers={"Host": host}).status_code == 200
    for host in (*unknown, "a b", "["):
        response = client.get("/", headers={"Host": host})
        assert response.status_code == 400 and "house-1" not in response.text


def test_writes_from_other_sites_change_nothing(site, cli):
    client = site().client
    writes = [rule for rule in client.application.url_map.iter_rules() if "POST" in rule.methods and not rule.arguments]
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Referer": "http://other.example/localhost"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert {client.post(rule.rule, data={"kind": "other"}, headers=headers).status_code for rule in writes} == {403}
    assert exported(cli, "diary") == []
    client.post("/diary", data={"kind": "other"}, headers={"Origin": "http://localhost"})
    assert len(exported(cli, "diary")) == 1


def test_nothing_opens_before_logging_in_or_after_logging_out(site):
    client = site(web=LOCKED).client
    urls = client.application.url_map
    rules = [rule for rule in urls.iter_rules() if rule.endpoint not in ("login", "static")]

    def destinations():
        paths = [
            (rule.build(dict.fromkeys(rule.arguments, 1))[1], rule.methods - {"HEAD", "OPTIONS"}) for rule in rules
        ]
        return {client.open(path, method=method).location.partition("?")[0] for path, ways in paths for method in ways}

    assert destinations() == {"/login"}
    assert client.post("/login", data={"password": "wrong"}).status_code == 401
    assert destinations() == {"/login"}
    welcome = client.post("/login", data={"password": PASSWORD})
    assert "HttpOnly" in welcome.headers["Set-Cookie"] and "SameSite=Lax" in welcome.headers["Set-Cookie"]
    assert "house-1" in words(client.get("/"))
    client.post("/logout")
    assert destinations() == {"/login"}


def test_a_login_outlives_a_restart_but_neither_logging_out_nor_a_new_password(site):
    rig = site(web=LOCKED)
    cookie = rig.client.post("/login", data={"password": PASSWORD}).headers["Set-Cookie"].partition(";")[0]

    def opens(page):
        return create_app(page).test_client(use_cookies=False).get("/", headers={"Cookie": cookie}).status_code == 200

    other = rig.page.config.model_copy(update={"web": WebSettings(password="another one")})
    assert opens(rig.page) and not opens(replace(rig.page, config=other))
    assert cookie.partition("=")[2] not in str(list(rig.page.store.folder.rglob("*")))
    rig.client.post("/logout")
    assert not opens(rig.page)


def test_a_disk_that_takes_no_file_locks_nobody_out(site):
    rig = site(web=LOCKED)
    (rig.page.store.folder / "secrets").touch()
    assert rig.client.post("/login", data={"password": PASSWORD}, follow_redirects=True).request.path == "/"
    rig.client.post("/logout")
    assert rig.client.get("/").location == "/login"


def test_a_login_leads_on_to_the_page_that_was_asked_for_and_never_off_the_rig(site, monkeypatch):
    monkeypatch.setattr(guards, "GUESS_WINDOW_S", 0)
    client = site(web=LOCKED).client
    assert client.post(client.get("/diary?page=2").location, data={"password": PASSWORD}).location == "/diary?page=2"
    for place in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
        assert client.post("/login", query_string={"next": place}, data={"password": PASSWORD}).location == "/"


def test_guessing_is_slowed_for_one_address_and_for_many(site, monkeypatch):
    client = site(web=LOCKED).client

    def guess(password, number):
        source = {"REMOTE_ADDR": f"192.0.2.{number}"}
        return client.post("/login", data={"password": password}, environ_overrides=source).status_code

    assert [guess("wrong", 1) for _ in range(6)] == [401] * 5 + [429]
    assert guess(PASSWORD, 1) == 429
    assert [guess("wrong", number) for number in range(2, 28)] == [401] * 25 + [429]
    monkeypatch.setattr(guards, "GUESS_WINDOW_S", 0)
    assert guess(PASSWORD, 1) == 302


def test_no_file_outside_the_archive_is_served(site, tmp_path):
    rig = site("watered")
    (outside := tmp_path / "private.png").write_bytes(discs.png())
    linked = rig.page.store.folder / "photos" / stored_photos(rig.page.store)[0].path
    linked.unlink()
    linked.symlink_to(outside)
    with rig.page.store.writing() as session:
        session.execute(update(PhotoRow), [{"id": 2, "path": "../../private.png"}, {"id": 3, "path": str(outside)}])
    assert [rig.client.get(f"/photos/{n}/image.jpg").status_code for n in (1, 2, 3, 4)] == [404, 404, 404, 200]
    assert rig.client.get("/static/..%2fapp.py").status_code == 404


def test_the_real_server_refuses_a_large_form(site, cli):
    with requests.Session() as browser:
        browser.trust_env = False
        response = browser.post(f"{site().url()}diary", data={"kind": "other", "text": "x" * 1_100_000}, timeout=60)
    assert response.status_code == 413 and "too large" in response.text
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    assert exported(cli, "diary") == []
