import tomllib
from pathlib import Path

from packaging.requirements import Requirement

PYPROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())


def test_the_slim_group_is_the_dependencies_less_those_for_training_and_plots():
    full, slim = set(PYPROJECT["project"]["dependencies"]), PYPROJECT["dependency-groups"]["slim"]
    assert full.issuperset(slim)
    left_out = {Requirement(line).name for line in full.difference(slim)}
    assert left_out == {"keras", "matplotlib", "scikit-learn", "tensorflow", "tf2onnx"}
