import subprocess
import sys

from kerasimpute_cli.console import step
from kerasimpute_cli.main import COMMANDS


def test_help_imports_nothing_heavy():
    script = f"""
import sys
from kerasimpute_cli.main import main
for command in [[], *([name] for name in {COMMANDS})]:
    main([*command, "--help"], standalone_mode=False)
assert not {{"numpy", "pandas", "keras", "onnxruntime"}} & set(sys.modules)
"""
    text = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert text.count("Usage:") == len(COMMANDS) + 1


def test_progress_shows_only_on_a_terminal(capsys, monkeypatch):
    def work():
        with step("Reading"), step("Learning") as progress:
            progress(0.5)
        return capsys.readouterr().err

    assert work() == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = work()
    assert all(text in shown for text in ("Reading...", "Learning", "50%", "100%"))
