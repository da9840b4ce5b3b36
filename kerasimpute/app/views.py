"""What the page is told, as JSON values."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from kerasimpute.api.settings import Settings
from kerasimpute.app import downloads
from kerasimpute.app.choices import Choices
from kerasimpute.app.fields import FIELDS, message_json, worded
from kerasimpute.app.periods import Periods
from kerasimpute.app.run import Run
from kerasimpute.app.session import Session
from kerasimpute.app.uploads import MOST_BYTES
from kerasimpute.core.profile import Kind
from kerasimpute.core.wording import series_name
from kerasimpute.errors import DataError, Message
from kerasimpute.evaluation.description import Overview
from kerasimpute.evaluation.marks import MOST_LISTED
from kerasimpute.evaluation.scores import records
from kerasimpute.tables.files import File


def forms() -> dict[str, Any]:
    fields = {name: asdict(field) for name, field in FIELDS.items()}
    return {"fields": fields, "kinds": list(Kind), "mostBytes": MOST_BYTES}


def state(session: Session) -> dict[str, Any]:
    """It is small, since the page asks for it again and again while work goes on."""
    with session.lock:
        attempt, run, steps, version = session.attempt, session.run, session.steps, session.version
        choices = session.latest
    failure = attempt and attempt.failure and explanation(attempt.failure, session)
    progress = None
    if attempt and not failure:
        progress = {"label": attempt.monitor.label, "share": attempt.monitor.share}
    is_current = bool(steps) and (not attempt or bool(failure) or attempt.steps == steps)
    is_shown = run is not None and run.choices.files == choices.files
    return {
        "version": version if is_shown else None,
        "files": [path.name for path in choices.files],
        "drivers": [path.name for path in choices.drivers],
        "settings": choices.settings,
        "kept": sorted(choices.kept),
        "undo": choices.label,
        "progress": progress,
        "failure": failure,
        "names": _column_names(choices) if failure and not is_shown else None,
        "isCurrent": is_current,
        "isFinal": bool(run and run.is_final and is_current),
        "hasVerdict": bool(run and run.evaluation and is_shown),
    }


def explanation(message: Message, session: Session) -> dict[str, Any]:
    """With files by the names that the user knows."""
    found = message_json(message)
    folder = re.escape(f"{session.folder}{os.sep}") + r"\w+-\w+" + re.escape(os.sep)
    return found | {"text": re.sub(folder, "", found["text"])}


def details(session: Session, run: Run) -> dict[str, Any]:
    """How the table was read, and what was filled."""
    table, result = run.job.table, run.result
    overview = result.describe() if result else Overview.of(table.description, run.job.panel)
    about, panel = overview.table, table.panel
    columns = overview.gaps.join(result.columns if result else overview.columns[["kind"]])
    found = {
        "facts": [(label, text) for label, text in about.facts() if label != "note"],
        "notes": [explanation(Message(note), session) for note in about.notes],
        "relations": overview.relations,
        "columns": [one | {"isOwn": one["column"] in about.readings} for one in records(columns)],
        "ignored": list(about.ignored.items()),
        "names": list(table.grid.reader.source.names),
        "series": [series_name(one) for one in panel.series if one is not None],
        "isFilled": result is not None,
    }
    if result is None:
        return found
    periods = Periods(table)
    suspect = list(periods.suspect(result.panel))
    return found | {
        "method": result.model.metadata.method,
        "summary": [
            explanation(line.message, session) | {"isWarning": line.is_warning}
            for line in run.summary
        ],
        "exclusions": list(periods.excluded(run.choices.exclusions)),
        "suspect": suspect,
        "hasMoreSuspect": len(suspect) >= MOST_LISTED,
        "downloads": downloads.names(run),
        "command": downloads.command(run),
        "highlights": run.job.settings.highlight,
    }


def verdict(run: Run) -> dict[str, Any]:
    """The report's own, with the settings that it suggests and its headline figures."""
    assert run.result and run.evaluation
    spelt: list[Message] = []

    def spell(message: Message) -> str:
        spelt.append(message)
        return worded(message).strip("“”")

    html = run.result.verdict_html(run.evaluation, spell)
    cures = message_json(Message(*spelt))["cures"]
    return {
        "html": html,
        "cures": [cure for cure in cures if cure["value"] is not None],
        "notes": run.evaluation.notes,
        "overall": records(run.evaluation.overall)[0] if run.evaluation.hidden_cells else None,
    }


def _column_names(choices: Choices) -> list[str]:
    """Those of a file that was refused, if its header can be read."""
    with suppress(DataError):
        return list(File(choices.files[0]).read(Settings(**choices.settings).read_options()).names)
    return []
