"""Time, peak memory and error of filling a generated table with so many columns."""

import resource
import sys
import time

import numpy as np

from kerasimpute import impute
from kerasimpute.core.gaps import interpolate

ROWS = 1000


def main(columns: int) -> None:
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(ROWS, columns // 10)).cumsum(axis=0)
    truth = walks[:, rng.permutation(columns) // 10] + rng.normal(0, 0.3, (ROWS, columns))
    gappy = np.where(rng.random(truth.shape) < 0.3, np.nan, truth)
    start = time.perf_counter()
    filled = impute(gappy)
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # on Linux
    ours, line = (np.linalg.norm(x - truth) for x in (filled, interpolate(gappy)))
    print(f"{columns} columns: {seconds:.0f} s, {megabytes:.0f} MB, {ours / line:.2f} of linear")


if __name__ == "__main__":
    main(int(sys.argv[1]))
