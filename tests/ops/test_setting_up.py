"""Production settings, a proxy in front, and the doctor."""

import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.harness import Stack
from tests.harness.stack import CHECKOUT

SITE = "lastcall.example.com"


@pytest.mark.only("production")
def test_check_deploy_is_clean_in_production_mode(stack):
    done = stack.cli("check", "--deploy", "--fail-level", "WARNING", env={"LASTCALL_URL": f"https://{SITE}"})
    assert "no issues (0 silenced)" in done.stdout


def test_behind_a_proxy_cookies_are_secure_and_the_scheme_and_client_are_right():
    with Stack("embedded", env={"LASTCALL_URL": f"https://{SITE}"}, fsync=False) as stack:
        proxied = {"Host": SITE, "X-Forwarded-Proto": "https"}
        path = stack.http.get("/", headers=proxied).headers["Location"]
        page = stack.http.get(path, headers=proxied)
        assert "Secure" in page.headers["Set-Cookie"]
        assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
        assert page.headers["X-Frame-Options"] == "DENY"
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        assert stack.http.get(path, headers={"Host": SITE}).status_code == 200
        plain = stack.http.get(path, headers=proxied | {"X-Forwarded-Proto": "http"})
        assert plain.headers["Location"] == f"https://{SITE}{path}"

        token = page.headers["Set-Cookie"].partition(";")[0].partition("=")[2]
        form = proxied | {"Cookie": f"lastcall_csrf={token}", "X-CSRFToken": token, "Origin": f"https://{SITE}"}
        person = stack.person(password="a long enough password")

        def sign_in(client, name, password):
            fields = {"username": name, "login": name, "password": password}
            return stack.http.post(path, data=fields, headers=form | {"X-Forwarded-For": client})

        # Failures are tallied by address and by name: the name's tally is shared, and each client has its own.
        tallies = []
        for client in ("192.0.2.1", "192.0.2.1", "192.0.2.2"):
            sign_in(client, "nobody", "wrong")
            tallies.append(len(stack.rows("Memo")))
        assert [count - tallies[0] for count in tallies] == [0, 0, 1]
        cookies = sign_in("192.0.2.3", person.name, "a long enough password").headers.get_list("Set-Cookie")
        [session] = [cookie for cookie in cookies if cookie.startswith("lastcall_session")]
        assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(session.split("; "))


def test_the_doctor_explains_settings_and_a_database_that_will_not_load(lastcall, tmp_path):
    said = lastcall("doctor", LASTCALL_AGENT_RATE="fast")
    assert (said.returncode, said.stderr) == (1, "")
    assert "LASTCALL_AGENT_RATE must be a whole number" in said.stdout

    (tmp_path / "home/lastcall.sqlite3").write_text("This is no database. " * 100)
    (tmp_path / "home/lastcall.sqlite3").chmod(0o644)
    said = lastcall("doctor")
    assert (said.returncode, said.stderr) == (1, "")
    assert "file is not a database" in said.stdout
    assert "chmod 600" in said.stdout


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LASTCALL_LEASE_MARGIN", "inf"),
        ("LASTCALL_DIGEST_AFTER", "1m"),
        ("LASTCALL_KEEP_DAYS", "9" * 12),
        ("LASTCALL_URL", "https://lastcall.example.com:https"),
        ("LASTCALL_EMAIL_URL", "smtp://me:hunter2/x@127.0.0.1"),
        ("DATABASE_URL", "postgresql://me:hunter2/x@127.0.0.1/lastcall"),
        ("REDIS_URL", "redis://:hunter2/x@127.0.0.1"),
    ],
)
def test_a_wrong_setting_is_named_and_its_password_is_not_repeated(name, value, monkeypatch, tmp_path):
    monkeypatch.setenv("LASTCALL_HOME", str(tmp_path))
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=f"^{name} (must|has)") as refused:
        runpy.run_path(CHECKOUT / "lastcall" / "settings.py")
    assert "hunter2" not in str(refused.value)


def test_the_doctor_finds_a_wrong_key_a_missing_secret_and_no_worker(desk, settings):
    from core.keys import material, ring
    from lastcall.ops import checkups

    def problems():
        return [finding.text for finding in checkups.of_the_data() if finding.verdict == "problem"]

    ring.current()
    assert problems() == []
    desk.service(headers={"Authorization": {"env": "LASTCALL_SECRET_UNSET"}})
    settings.LASTCALL_KEY_FILE, settings.LASTCALL_KEYS, settings.REDIS_URL = None, [material.new()], "redis://"
    key, worker, secret = problems()
    assert "which this process doesn't have" in key
    assert "lastcall worker" in worker
    assert "LASTCALL_SECRET_UNSET" in secret


@pytest.mark.only("production")
def test_connections_read_what_is_committed_whatever_the_address_adds(stack):
    source = "SELECT name, setting, source FROM pg_settings WHERE name IN ('default_transaction_isolation', 'work_mem')"
    code = f"from django.db import connection; c = connection.cursor(); c.execute({source!r}); print(c.fetchall())"
    address = f"{stack.env['DATABASE_URL']}?options=-c%20work_mem%3D8MB"
    said = stack.cli("shell", "-c", code, env={"DATABASE_URL": address}).stdout
    assert "('default_transaction_isolation', 'read committed', 'client')" in said
    assert "('work_mem', '8192', 'client')" in said
