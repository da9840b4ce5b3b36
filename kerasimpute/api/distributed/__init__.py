"""Dask DataFrames and folders of Parquet files, filled exactly as one process would fill them."""

from importlib.util import find_spec

from kerasimpute.errors import MissingDependencyError

if not find_spec("dask"):
    raise MissingDependencyError(
        'filling in parts needs Dask; run `pip install "kerasimpute[dask]"`'
    )

from kerasimpute.api.distributed.folder import fill_folder
from kerasimpute.api.distributed.graph import plan_fill

__all__ = ["fill_folder", "plan_fill"]
