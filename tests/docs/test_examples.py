"""Runs each page's `python` blocks, and the `kerasimpute` commands in its `sh` blocks, in order."""

import gzip
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from kerasimpute import datasets
from kerasimpute.methods import networks
from kerasimpute.models import NetworkModel
from kerasimpute_cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
HAS_ITS_OWN_TEST = ROOT / "docs/onnx.md"
HAS_EXAMPLE = re.compile(r"```python|```sh\n(?:[^`]*\n)?kerasimpute ")
PAGES_WITH_EXAMPLES = [
    page
    for page in PAGES
    if page != HAS_ITS_OWN_TEST and HAS_EXAMPLE.search(page.read_text("utf-8"))
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder: it holds `weather.csv`, cut to one month as the embedded file then is."""
    header, *rows = gzip.decompress(datasets.weather_path().read_bytes()).splitlines(keepends=True)
    weather = tmp_path / "weather.csv"
    weather.write_bytes(b"".join([header, *(row for row in rows if b",2013,2," in row)]))
    monkeypatch.setattr(datasets, "weather_path", lambda: weather)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def models():
    return {}


@pytest.fixture
def brief_training(monkeypatch, models):
    """Two steps of training, and one model for all the examples that would learn the same."""
    fit, train = NetworkModel.fit, networks.fit_network

    def brief_fit(model, *arguments, **options):
        model.validation_cells = model.calibration_cells = 5000
        return fit(model, *arguments, **options | {"epochs": 1, "steps_per_epoch": 2})

    def train_once(panel, options, **arguments):
        key = repr([arguments, panel.columns, panel.step])
        if key not in models:
            models[key] = train(panel, options, **arguments)
        return models[key]

    monkeypatch.setattr(NetworkModel, "fit", brief_fit)
    monkeypatch.setattr(networks, "fit_network", train_once)


@pytest.mark.usefixtures("folder", "brief_training")
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, code_blocks):
    names = {"__name__": "example"}
    for language, code in code_blocks(page):
        if language == "python":
            exec(compile(code, f"an example in {page.name}", "exec"), names)
        elif language == "sh":
            for command in re.findall(r"^kerasimpute (.*)", code.replace("\\\n", " "), re.M):
                result = CliRunner().invoke(main, shlex.split(command, comments=True))
                assert result.exit_code == 0, f"kerasimpute {command}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
