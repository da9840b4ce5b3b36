import pandas as pd

from kerasimpute import datasets


def test_weather_is_the_published_table_with_its_real_gaps():
    weather = datasets.weather()
    assert weather.shape == (26_115, 14)
    assert set(weather["origin"]) == {"EWR", "JFK", "LGA"}
    assert weather["time_hour"].min() == pd.Timestamp("2013-01-01 06:00", tz="UTC")
    assert weather[["wind_dir", "pressure"]].isna().sum().tolist() == [460, 2729]


def test_the_gusts_and_the_impossible_wind_are_gone():
    weather = datasets.weather()
    assert "wind_gust" not in weather
    assert weather["wind_speed"].max() < 50
