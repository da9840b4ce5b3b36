import os
import subprocess
import sys


def test_commands_work_whichever_backend_the_user_has_chosen(ratai_keras, training_csv):
    command = ["-m", "kerasimpute_cli", "impute", training_csv, "--model", ratai_keras, "-o", "-"]
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    done = subprocess.run([sys.executable, *command], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b",," not in done.stdout
