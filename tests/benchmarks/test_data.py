"""Each recipe on a few made-up rows in its publisher's layout. Nothing is downloaded."""

import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from benchmarks.data import fetch
from benchmarks.scoreboard import cases


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def site(value):
    rows = f"1,2016,2,29,23,0,N\n2,2016,3,1,0,{value},N\n3,2016,3,1,1,NA,N\n"
    return "No,year,month,day,hour,O3,wd\n" + rows


ETT = b"date,OT\n2016-07-01 00:00:00,1.2339999\n"
HOUSE = "date,T1,T_out,rv1,rv2\n2016-01-11 17:00:00,1.23456789,1.23456789,0,0\n"
ROOF = '"Date Time","max. wv (m/s)","SWDR (W/m²)"\n09.06.2024 11:30:00,1,1\n'
ROOF += "09.06.2024 11:40:00,-9999.00,2\n" * 2
EEG = "@RELATION E\n\n@ATTRIBUTE F7 NUMERIC\n@ATTRIBUTE O1 NUMERIC\n@ATTRIBUTE eye {0,1}\n\n@DATA\n"
AIR = "Date;Time;CO(GT);NMHC(GT);T;;\n10/03/2004;18.00.00;-200,0;1;1,5;;\n;;;;;;\n"
SITES = zipped({f"P/PRSA_Data_{name}_2013.csv": site(at) for at, name in enumerate("AB")})
STAY = "Time,Parameter,Value\n00:00,Age,50\n00:10,HR,60\n00:50,HR,70\n01:00,HR,80\n48:00,HR,9\n"
MOTIONS = "#A comment\n@problemName M\n@data\n1,2:3,4:a\n5,6:7,8:b\n"
# A table's downloads, what to change in its entry, and the lines of the table.
MOCKS = {
    "etth1": ([ETT], {}, ["time,OT", "2016-07-01 00:00,1.234"]),
    "gas_turbine": ([zipped({"gt_2012.csv": "AT\n2", "gt_2011.csv": "AT\n1"})], {}, ["AT", "1"]),
    "energy": (
        [zipped({"energydata_complete.csv": HOUSE})],
        {},
        ["time,T1,T_out", "2016-01-11 17:00,1.234568,1.23"],
    ),
    "mpi_roof": (
        [zipped({"roof.csv": ROOF.encode("latin-1")})],
        {},
        ["time,max_wv,SWDR", "2024-06-09 11:40,,2"],
    ),
    "ptb": (
        [np.arange(24, dtype="<i2").tobytes(), np.full(6, -2000, "<i2").tobytes()],
        {"rows": 1},
        [
            "i,ii,iii,avr,avl,avf,v1,v2,v3,v4,v5,v6,vx,vy,vz",
            ",".join(f"{step / 2000:g}" for step in range(12)) + ",-1,-1,-1",
        ],
    ),
    "eeg": (
        [zipped({"E E.arff": EEG + "1,2,0\n9e5,3,1\n"})],
        {"options": {"spikes": [1]}},
        ["F7,O1", "1,2", ","],
    ),
    "flux": (
        [b"Year\tDoY\tHour\tNEE\tLE\r-\t-\t-\tu\tW\r1998\t2\t0.5\t-9999\t3\r"],
        {},
        ["time,NEE,LE", "1998-01-02 00:30,,3"],
    ),
    "italy_air": (
        [zipped({"AirQualityUCI.csv": AIR})],
        {},
        ["time,CO(GT),T", "2004-03-10 18:00,,1.5"],
    ),
    "beijing_network": (
        [zipped({"inner.zip": SITES})],
        {"options": {"sites": ["B", "A"], "readings": ["O3"], "start": "2016-03-01"}},
        ["time,B_O3,A_O3", "2016-03-01 00:00,1,0", "2016-03-01 01:00,,"],
    ),
    "traffic": (
        [b"7\n1.37497\n2\n"],
        {},
        ["time,s7", "2012-03-01 00:00,1.38", "2012-03-01 00:05,2"],
    ),
    "icu": (
        [tarred({"a/2.txt": STAY.replace("HR", "K"), "a/1.txt": STAY})],
        {"options": {"stays": 1}},
        ["series,step,HR", "0,0,65", "0,1,80", *(f"0,{hour}," for hour in range(2, 48))],
    ),
    "uwave": (
        [zipped({"M_TEST.ts": "", "M_TRAIN.ts": MOTIONS})],
        {"rows": 3},
        ["series,step,x1,x2", "0,0,1,3", "0,1,2,4", "1,0,5,7"],
    ),
}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(url, timeout):
        raise OSError("no network")

    monkeypatch.setattr(fetch, "urlopen", refuse)


@pytest.mark.parametrize("name", MOCKS)
def test_a_recipe_cuts_its_table(name, tmp_path):
    contents, changes, lines = MOCKS[name]
    entry = fetch.MANIFEST[name] | changes
    for url, content in zip(entry["urls"], contents, strict=True):
        (tmp_path / url.split("/")[-1]).write_bytes(content)
    table = fetch.cut(entry, tmp_path)
    assert table.to_csv(index=False, float_format="%.9g").splitlines() == lines


def test_every_case_has_a_table_and_every_recipe_a_mock():
    tables = {name.split(":")[0] for _, name in cases.SPLIT_CASES + cases.WHOLE_CASES}
    assert tables == set(fetch.MANIFEST)
    assert {fetch.MANIFEST[name]["recipe"] for name in MOCKS} == {
        entry["recipe"] for entry in fetch.MANIFEST.values()
    }


def test_the_digest_follows_values_and_not_their_spelling():
    def digest(text):
        return fetch.digest(pd.read_csv(io.StringIO(text)))

    assert digest("a,b\n1,0\n") == digest("a,b\r\n1.00,-0.0\r\n") != digest("a,b\n1.000001,0\n")


def test_a_failed_download_or_another_table_fails_the_check(tmp_path, monkeypatch, capsys):
    arguments = [str(tmp_path), "--tables", "etth1"]
    assert fetch.main(arguments) == 1
    assert "no network. It comes from https:" in capsys.readouterr().out
    monkeypatch.setattr(fetch, "urlopen", lambda url, timeout: io.BytesIO(ETT))
    assert fetch.main(arguments) == 1
    assert "differs" in capsys.readouterr().out
    expected = fetch.digest(pd.DataFrame({"time": ["2016-07-01 00:00"], "OT": [1.234]}))
    monkeypatch.setitem(fetch.MANIFEST["etth1"], "sha256", expected)
    assert fetch.main(arguments) == 0
