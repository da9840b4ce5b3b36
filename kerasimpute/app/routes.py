"""What the server answers: the page, the session's state, changes to it, and downloads."""

from __future__ import annotations

import gzip
import mimetypes
import shutil
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from plotly.offline import get_plotlyjs
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route

from kerasimpute import datasets
from kerasimpute.app import downloads, uploads, views
from kerasimpute.app.actions import ACTIONS
from kerasimpute.app.choices import CONFIG, LOG, Choices
from kerasimpute.app.periods import Periods
from kerasimpute.app.run import Run
from kerasimpute.app.session import Session, explained
from kerasimpute.errors import KerasImputeError, UsageError
from kerasimpute.evaluation.report import chart_script, page_file

DEMO_SETTINGS = {"time": ["time_hour"], "series": ["origin"]}


def application(session: Session, token: str) -> Starlette:
    api = _Api(session)
    routes = [
        Route("/", api.asset),
        Route("/api/forms", lambda _: JSONResponse(views.forms())),
        Route("/api/state", api.state),
        Route("/api/details", api.details),
        Route("/api/chart", api.chart),
        Route("/api/verdict", api.verdict),
        Route("/api/period", api.period),
        Route("/api/download/{name}", api.download),
        Route("/api/upload/{role}", api.upload, methods=["POST"]),
        Route("/api/demo", api.demo, methods=["POST"]),
        Route("/api/change/{action}", api.change, methods=["POST"]),
        Route("/api/{command}", api.command, methods=["POST"]),
        Route("/{name}", api.asset),
    ]
    handlers = {KerasImputeError: api.refuse, OSError: api.refuse, MemoryError: api.refuse}
    return Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers)


def _assets() -> dict[str, str]:
    own = {one.name: one.read_text("utf-8") for one in (files(__package__) / "page").iterdir()}
    return own | {
        "charts.js": f"{chart_script()}\n{own['charts.js']}",
        "shared.css": page_file("shared.css"),
        "plotly.js": get_plotlyjs(),
    }


class _Api:
    """Starlette runs a plain method on a thread, so the slow ones do not hold up the others."""

    def __init__(self, session: Session) -> None:
        self._session, self._assets = session, _assets()
        self._writing = threading.Lock()  # a table is read again to be written, by one at a time

    def asset(self, request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name not in self._assets:
            raise HTTPException(404)
        # Windows' registry may call a script plain text, which a browser would not run.
        kind = "text/javascript" if name.endswith(".js") else mimetypes.guess_type(name)[0]
        return Response(self._assets[name], media_type=kind)

    def state(self, _request: Request) -> Response:
        return JSONResponse(views.state(self._session))

    def details(self, _request: Request) -> Response:
        return JSONResponse(views.details(self._session, self._run()))

    def chart(self, request: Request) -> Response:
        run = self._run()
        if not run.result:
            raise HTTPException(409)
        return JSONResponse(run.result.chart_data([_series(request, run)]))

    def verdict(self, _request: Request) -> Response:
        run = self._run()
        return JSONResponse(views.verdict(run) if run.evaluation else None)

    def period(self, request: Request) -> Response:
        run = self._run()
        try:
            low, high = (float(request.query_params[end]) for end in ("low", "high"))
        except (KeyError, ValueError):
            raise HTTPException(400) from None
        return JSONResponse(Periods(run.job.table).within(_series(request, run), low, high))

    def download(self, request: Request) -> Response:
        run, name = self._run(), request.path_params["name"]
        if name not in downloads.names(run):
            raise HTTPException(404)
        folder = Path(tempfile.mkdtemp(prefix="download-", dir=self._session.folder))
        with self._writing:
            path = downloads.write(run, name, folder, request.query_params.get("by", "all"))
        return FileResponse(
            path,
            filename=path.name,
            media_type="application/octet-stream",
            background=BackgroundTask(shutil.rmtree, folder, ignore_errors=True),
        )

    async def upload(self, request: Request) -> Response:
        role = request.path_params["role"]
        async with request.form() as form:
            parts = [one for one in form.getlist("file") if isinstance(one, UploadFile)]
            if not parts or role not in ("data", "drivers"):
                raise UsageError("choose a file")
            named = [(one.filename or "", one.file) for one in parts]
            await run_in_threadpool(self._open if role == "data" else self._add_drivers, named)
        return await run_in_threadpool(self.state, request)

    def demo(self, request: Request) -> Response:
        with gzip.open(datasets.weather_path()) as file:
            self._open([("weather.csv", file)], DEMO_SETTINGS)  # type: ignore[list-item]
        return self.state(request)

    async def change(self, request: Request) -> Response:
        name = request.path_params["action"]
        self._need_files()
        try:
            action, arguments = ACTIONS[name], await request.json()
            self._session.change(lambda old: action(old, **arguments), amend=name == "cure")
        except KerasImputeError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError):
            raise HTTPException(400) from None
        return await run_in_threadpool(self.state, request)

    def command(self, request: Request) -> Response:
        session = self._session
        commands = {"undo": session.undo, "cancel": session.cancel, "resume": session.resume}
        if request.path_params["command"] not in commands:
            raise HTTPException(404)
        commands[request.path_params["command"]]()
        return self.state(request)

    def refuse(self, _request: Request, error: Exception) -> Response:
        return JSONResponse(views.explanation(explained(error), self._session), 422)

    def _open(self, named: Sequence[tuple[str, BinaryIO]], settings: dict | None = None) -> None:
        paths = self._store(named, ())
        self._session.change(lambda _: Choices("Open the file", paths, settings=settings or {}))

    def _add_drivers(self, named: Sequence[tuple[str, BinaryIO]]) -> None:
        self._need_files()
        latest = self._session.latest
        paths = self._store(named, latest.files + latest.drivers)
        self._session.change(
            lambda old: replace(old, label="Add drivers", drivers=old.drivers + paths)
        )

    def _store(
        self, named: Sequence[tuple[str, BinaryIO]], beside: Sequence[Path]
    ) -> tuple[Path, ...]:
        paths: list[Path] = []
        for name, content in named:
            taken = [LOG, CONFIG, *(path.name for path in (*beside, *paths))]
            paths.append(uploads.store(self._session.folder, name, content, taken))
        return tuple(paths)

    def _need_files(self) -> None:
        if not self._session.latest.files:
            raise UsageError("open a file first")

    def _run(self) -> Run:
        if (run := self._session.run) is None:
            raise HTTPException(409)
        return run


def _series(request: Request, run: Run) -> int:
    """The place of the series that is asked for, or else of the first."""
    text = request.query_params.get("series", "")
    return int(text) if text.isdecimal() and int(text) < len(run.job.table.panel.series) else 0
