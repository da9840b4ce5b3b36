import http.client
import io
import json
import shlex
import threading
import zipfile
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from kerasimpute.app import run
from kerasimpute.app.server import listening
from kerasimpute_cli.main import main


class Client:
    """Asks a server as its page does, and waits for the work that each change starts."""

    def __init__(self, server):
        self.server, self.address = server, urlsplit(server.address)

    def request(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection(self.address.netloc)
        path = path if path.startswith("/") else self.address.path + path
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def get(self, path):
        response = self.request(f"api/{path}")
        assert response.status == 200, response.content
        return json.loads(response.content)

    def post(self, path, body=b"", headers=None):
        response = self.request(f"api/{path}", body, headers)
        assert response.status == 200, response.content
        self.server.session.wait()
        return self.get("state")

    def change(self, action, **arguments):
        return self.post(f"change/{action}", json.dumps(arguments))

    def upload(self, files, role="data"):
        start = '--part\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\n'
        parts = [start.format(name).encode() + content + b"\r\n" for name, content in files.items()]
        kind = {"Content-Type": "multipart/form-data; boundary=part"}
        return self.post(f"upload/{role}", b"".join(parts) + b"--part--\r\n", kind)

    def fill(self, files, **settings):
        self.upload(files)
        self.change("set", settings={"method": "linear"} | settings)
        state = self.change("fill")
        assert state["hasVerdict"], state["failure"]
        return self.get("details")

    def exclude(self, column, start, end, reason="icing", series=""):
        period = {"column": column, "start": start, "end": end, "reason": reason, "series": series}
        return self.change("exclude", periods=[period])

    def download(self, name):
        response = self.request(f"api/download/{name}")
        assert response.status == 200, response.content
        return response.content

    def unzip(self, name, folder):
        zipfile.ZipFile(io.BytesIO(self.download(name))).extractall(folder)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(run, "PAUSE", 0)
    with listening() as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        yield server
        server.stop()
        thread.join()


@pytest.fixture
def client(server):
    return Client(server)


@pytest.fixture
def river():
    """Hourly, with a gap in each column and a spike in the flow at 2024-01-09 08:00."""
    hours, rng = np.arange(400), np.random.default_rng(0)
    level = 5 + np.sin(hours / 9) + rng.normal(0, 0.02, len(hours))
    frame = pd.DataFrame({"level": level, "flow": 20 * level + rng.normal(0, 0.5, len(hours))})
    frame.insert(0, "time", pd.date_range("2024-01-01", periods=len(hours), freq="h"))
    frame.loc[50:53, "level"], frame.loc[120:131, "flow"] = np.nan, np.nan
    frame.loc[200, "flow"] = 5000
    return frame.round({"level": 2, "flow": 1})


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """Runs the command that the page shows, in `tmp_path`."""

    def run(command):
        monkeypatch.chdir(tmp_path)
        result = CliRunner().invoke(main, shlex.split(command)[1:])
        assert result.exit_code == 0, result.output

    return run
