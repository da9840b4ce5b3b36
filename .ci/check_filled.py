"""Check an installed kerasimpute's fill of the embedded file: check_filled.py MODEL FILLED."""

import sys

import pandas as pd

import kerasimpute
from kerasimpute.methods.runtime import OnnxModel

model, output = sys.argv[1:]
keys, columns = ["origin", "time_hour"], list(OnnxModel(model).metadata.columns)
weather = kerasimpute.datasets.weather()
given = weather.set_index(keys)[columns]
filled = pd.read_csv(output, parse_dates=["time_hour"]).set_index(keys)[columns]

assert given.isna().any(axis=None) and filled.notna().all(axis=None), "gaps are left"
pd.testing.assert_frame_equal(filled.loc[given.index].where(given.notna()), given)
assert not {"keras", "tensorflow"} & set(sys.modules), "an .onnx model imported Keras"
