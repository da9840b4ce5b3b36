"""What the server refuses."""

import json
import signal
import subprocess
import sys
import urllib.request

import pytest
from click.testing import CliRunner

from kerasimpute.api.config import PATHS
from kerasimpute.api.settings import KEYWORDS
from kerasimpute.app import uploads
from kerasimpute.app.fields import FIELDS
from kerasimpute_cli.main import main

TABLE = b"time,level\n2024-01-01,1\n2024-01-02,\n2024-01-03,3\n"


def test_only_the_apps_own_page_is_answered(client):
    own, port = client.address.netloc, client.address.port
    assert client.address.hostname == "127.0.0.1"
    assert client.request("api/state", headers={"Origin": f"http://{own}"}).status == 200
    assert client.request("", headers={"Host": f"localhost:{port}"}).status == 200
    for path in ("/", "/api/state", "/main.js", f"{client.address.path[:-2]}/api/state"):
        assert client.request(path).status == 403
    for headers in (
        {"Host": f"example.test:{port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://example.test"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
    ):
        assert client.request("api/state", headers=headers).status == 403
        assert client.request("api/demo", b"", headers).status == 403
    assert client.get("state")["files"] == []
    assert "default-src 'none'" in client.request("").headers["Content-Security-Policy"]
    assert client.request("..%2Fguard.py").status == 404


def test_a_body_must_state_a_size_within_the_limit(client):
    too_long = {"Content-Length": str(uploads.MOST_BYTES + 1)}
    refusal = client.request("api/upload/data", b"", too_long)
    assert refusal.status == 413 and b"500 MB" in refusal.content
    assert client.request("api/change/set", b"", {"Content-Length": "2000000"}).status == 413
    assert client.request("api/upload/data", b"", {"Transfer-Encoding": "chunked"}).status == 411


def test_no_setting_can_name_a_file(client, tmp_path):
    assert set(FIELDS) <= set(KEYWORDS) - set(PATHS)
    (path := tmp_path / "other.csv").write_bytes(TABLE)
    client.upload({"a.csv": TABLE})
    for name in (*PATHS, "config", "method", "timezone", "time", "skip_rows"):
        for action, body in (
            ("set", {"settings": {name: str(path)}}),
            ("cure", {"name": name, "value": str(path)}),
        ):
            assert client.request(f"api/change/{action}", json.dumps(body)).status == 422
    for body in ("", "[]", '{"settings": 3}', '{"files": []}'):
        assert client.request("api/change/set", body).status == 400
    assert client.get("state")["settings"] == {}


def test_uploads_stay_in_the_apps_folder(client):
    state = client.upload({"../../a.csv": TABLE, "A.csv": TABLE, "exclusions.csv": TABLE})
    assert state["files"] == ["a.csv", "A-2.csv", "exclusions-2.csv"]
    session = client.server.session
    assert {path.resolve().parents[1] for path in session.latest.files} == {
        session.folder.resolve()
    }


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("Pegel Köln (2).csv.gz", "Pegel Köln (2).csv.gz"),
        ("C:\\logs\\a.csv", "a.csv"),
        ("..", "data"),
        ("--output.csv", "output.csv"),
        ("a\0\n:b.csv", "a___b.csv"),
        ("NUL.csv", "_NUL.csv"),
        ("é" * 300 + ".csv", "é" * 88 + ".csv"),
    ],
)
def test_an_uploaded_name_is_no_path(name, safe):
    assert uploads.safe_name(name) == safe


def test_a_port_that_is_taken_is_explained(client):
    result = CliRunner().invoke(main, ["app", "--no-browser", "--port", str(client.address.port)])
    assert result.exit_code == 1 and "leave out --port" in result.output


def test_the_command_removes_its_files_when_it_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "kerasimpute_cli", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(f"{address}api/demo", b"").close()
            assert list(tmp_path.rglob("weather.csv"))
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0 and not list(tmp_path.glob("kerasimpute-*"))
