"""The files that the page offers."""

from __future__ import annotations

import shlex
import shutil
import zipfile
from pathlib import Path

import tomli_w

from kerasimpute.api.pinning import given_settings
from kerasimpute.app.choices import CONFIG, LOG
from kerasimpute.app.run import Run
from kerasimpute.errors import UsageError


def names(run: Run) -> dict[str, str]:
    """Each download's file name."""
    stem = Path(run.choices.files[0].name.removesuffix(".gz")).stem
    return {
        "filled": run.output_name + ".zip" * run.job.fills_a_folder,
        "totals": f"{stem}-totals.csv",
        "report": f"{stem}-report.html",
        "config": CONFIG,
        "log": LOG,
        "job": f"{stem}-job.zip",
    }


def command(run: Run) -> str:
    """What gives the same bytes, in a folder with the data, the configuration and the log."""
    files = [path.name for path in run.choices.files]
    return shlex.join(["kerasimpute", "impute", *files, "--config", CONFIG, "-o", run.output_name])


def write(run: Run, download: str, folder: Path, by: str = "all") -> Path:
    """Write one of the `names` in an empty folder. Totals are `by` this period."""
    result, path = run.result, folder / names(run)[download]
    if not (result and run.is_final) or (download == "report" and not run.evaluation):
        raise UsageError("the last step is not finished; let it finish, and try again")
    match download:
        case "filled":
            result.save(folder / run.output_name)
            if run.job.fills_a_folder:
                shutil.make_archive(str(folder / run.output_name), "zip", folder / run.output_name)
        case "totals":
            result.totals(by).to_csv(path, index=False, float_format="%.12g")
        case "report":
            result.write_report(path, (), run.evaluation)
        case "config":
            path.write_bytes(_config(run))
        case "log":
            shutil.copyfile(run.folder / LOG, path)
        case "job":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for file in sorted(run.folder.iterdir()):
                    archive.write(file, file.name)
                archive.writestr(CONFIG, _config(run))
    return path


def _config(run: Run) -> bytes:
    """Only what was given. A stated kind or relation is held more firmly than a guessed one, so
    writing down the guesses could change the fills.
    """
    return f"# {command(run)}\n{tomli_w.dumps(given_settings(run.job, run.folder))}".encode()
