"""Draw docs/images/gap.png: one hidden gap in the embedded file, filled in two ways."""

from pathlib import Path

import matplotlib.dates
import matplotlib.pyplot as plt
import pandas as pd

import kerasimpute

GAP = slice("2013-05-14 00:00", "2013-05-15 23:00")
SHOWN = slice("2013-05-12", "2013-05-17")


def main() -> None:
    weather = kerasimpute.datasets.weather()
    weather = weather[weather["origin"] == "JFK"]
    truth = weather.set_index(pd.to_datetime(weather["time_hour"])).drop(columns="time_hour")
    gappy = truth.copy()
    gappy.loc[GAP, "temp"] = float("nan")
    filled = kerasimpute.impute(gappy, interval=0.9).loc[GAP]

    figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
    axes.plot(gappy.loc[SHOWN, "temp"], color="#2166ac", label="readings")
    axes.plot(truth.loc[GAP, "temp"], ".", color="#2166ac", markersize=4, label="hidden readings")
    axes.plot(gappy["temp"].interpolate().loc[GAP], "--", color="grey", label="linear")
    axes.plot(filled["temp"], color="#d95f02", label="filled, with its 90% interval")
    ends = filled["temp_lower"], filled["temp_upper"]
    axes.fill_between(filled.index, *ends, color="#d95f02", alpha=0.25, linewidth=0)
    axes.xaxis.set_major_formatter(matplotlib.dates.DateFormatter("%d %b"))
    axes.set_ylabel("temperature at JFK (°F)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/images/gap.png", dpi=110)


if __name__ == "__main__":
    main()
