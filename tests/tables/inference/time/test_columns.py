import pytest

# A header, and five times in a row, of which the file lacks the fourth.
FORMS = {
    "iso": ("time", "2024-03-13T08:%s:00", "00 10 20 30 40"),
    "times of day": ("time", "%s", "23:30 23:45 00:00 00:15 00:30"),
    "utc": ("time", "2024-03-13T08:%s:00Z", "00 10 20 30 40"),
    "offset": ("time", "2024-03-13 08:%s+05:30", "00 10 20 30 40"),
    "milliseconds": ("time", "2024-03-13 08:00:00.%s", "000 100 200 300 400"),
    "day first": ("when", "13.03.2024 %s:00", "07 08 09 10 11"),
    "american": ("when", "3/%s/2024", "11 12 13 14 15"),
    "twelve hours": ("when", "3/13/2024 %sM", "9:00_A 10:00_A 11:00_A 12:00_P 1:00_P"),
    "month names": ("when", "%s-Mar-2024", "01 02 03 04 05"),
    "quoted": ("when", '"March %s, 2024"', "7 8 9 10 11"),
    "compact": ("TIMESTAMP", "20110101%s", "0000 0030 0100 0130 0200"),
    "compact days": ("TIMESTAMP", "2009%s", "0129 0130 0131 0201 0202"),
    "date and time": ("Date,Time", "13/03/2004,%s.00.00", "18 19 20 21 22"),
    "date and hour": ("date,hour", "2024-03-%s", "13,21 13,22 13,23 14,0 14,1"),
    "hour 24": ("date,hour", "2024-03-%s", "13,24 14,8 14,16 14,24 15,8"),
    "five fields": ("YY,MM,DD,hh,mm", "2019,04,02,%s", "08,30 08,40 08,50 09,00 09,10"),
    "day of year": ("Year,DoY,Hour", "1998,%s", "1,23 1,23.5 2,0 2,0.5 2,1"),
    "hhmm": ("year,day,hhmm", "2020,45,%s", "900 930 1000 1030 1100"),
    "hhmm alone": ("time", "%s", "0840 0850 0900 0910 0920"),
    "bare hhmm alone": ("time", "%s", "40 50 100 110 120"),
    "hhmmss": ("date,time", "20240506,%s", "095940 095950 100000 100010 100020"),
    "hhmm named for a zone": ("Year,DOY,MST", "2018,291,%s", "58 59 100 101 102"),
    "hhmm to 2400": ("UTC_DATE,UTC_TIME", "2024050%s", "6,2330 6,2345 6,2400 7,0015 7,0030"),
    "colon after the date": ("when", "20240506:%s10", "09 10 11 12 13"),
    "intervals": (
        "period",
        "2024-05-06T%s:00Z",
        " ".join(f"0{h}:00Z/2024-05-06T0{h + 1}" for h in range(5)),
    ),
    "intervals with a dash": (
        "MTU",
        "13.05.2024 %s:00",
        " ".join(f"0{h}:00_-_13.05.2024_0{h + 1}" for h in range(5)),
    ),
    "midnight with the old date": ("time", "2024-05-0%s:00", "6_16 6_00 7_08 7_16 7_00"),
    "nanoseconds": ("time", "2024-03-13T08:00:00.00000%sZ", "0000 0250 0500 0750 1000"),
    "epoch ns": ("time", "170000000000000%s", "0001 0251 0501 0751 1001"),
    "months as day numbers": ("time", "%s", "44866 44896 44927 44958 44986"),
    "milliseconds apart": ("time,ms", "2024-05-06 10:00:0%s", "0,0 0,500 1,0 1,500 2,0"),
    "compact, under any name": ("AAAAMMJJHH", "20240506%s", "09 10 11 12 13"),
    "compact with a colon": ("when", "20240506%s:09", "09 10 11 12 13"),
    "months": ("month", "%s", "2023-10 2023-11 2023-12 2024-01 2024-02"),
    "month ends": ("date", "%s", "2023-11-30 2023-12-31 2024-01-31 2024-02-29 2024-03-31"),
    "quarters": ("date", "%s-01", "2023-01 2023-04 2023-07 2023-10 2024-01"),
    "years": ("year", "%s", "1999 2000 2001 2002 2003"),
    "steps": ("step", "%s", "0 1 2 3 4"),
    "seconds": ("time (s)", "%s", "0.00 0.25 0.50 0.75 1.00"),
    "epoch": ("timestamp", "1700000%s", "000 060 120 180 240"),
    "epoch ms": ("timestamp", "1700000000%s", "000 100 200 300 400"),
    "spreadsheet days": ("date", "45363.%s", "0 125 25 375 5"),
    "zone column": (
        "datetime,tz_cd",
        "2020-03-08 %s",
        "01:30,EST 01:45,EST 03:00,EDT 03:15,EDT 03:30,EDT",
    ),
    "a stamp called time, and its fields": (
        "time,year,month,day,hour",
        "2024-05-06 %s",
        " ".join(f"1{hour}:00,2024,5,6,1{hour}" for hour in range(5)),
    ),
    "start and end": (
        "start,end",
        "2024-01-%s",
        " ".join(f"0{d},2024-01-0{d + 1}" for d in range(1, 6)),
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_an_absent_row_is_added_in_the_files_own_form(fill, name):
    header, form, times = FORMS[name]
    lines = [f"{form % time.replace('_', ' ')},{at}.5\n" for at, time in enumerate(times.split())]
    whole = f"{header},a\n" + "".join(lines)
    assert fill(whole.replace(lines[3], "")) == whole


def test_day_or_month_first_must_be_said(refused):
    cured = [lambda table: table.panel.step == "P1D", lambda table: table.panel.step == "P1M"]
    refused("date,a\n01/02/2024,1\n02/02/2024,2\n03/02/2024,4\n", "line 2", cured)


def test_the_one_order_with_even_steps_is_taken_and_noted(read):
    lines = [f"21.04.{day:02} {hour:02}:00:00,1.5\n" for day in (8, 9) for hour in range(24)]
    description = read("when,a\n" + "".join(lines)).description
    assert description.start == "2021-04-08 00:00"
    assert "%y.%m.%d" in str(description.notes[0])


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("J,M,T,a\n2024,3,1,5\n2024,3,2,6\n", {"time": ("J,M,T",)}),
        ("u,d,a\n00:00,2024-03-01,5\n00:00,2024-03-02,6\n", {"time": ("d", "u")}),
        ("T,M,J,a\n1,3,24,5\n2,3,24,6\n", {"time": ("T,M,J",), "time_format": "%d %m %y"}),
        (
            "x,y,a\n2024-060,2400,5\n2024-061,2400,6\n",
            {"time": ("x,y",), "time_format": "%Y-%j %H%M"},
        ),
        ("y,m,d,h,a\n2024,3,1,0,5\n2024,3,2,0,6\n", {"time": ("y,m,d,h",)}),
        ("p,a\n01h00m@2024.061,5\n01h00m@2024.062,6\n", {"time_format": "%mh%Mm@%Y.%j"}),
        ("x,a\n2403010000,5\n2403020000,6\n", {"time": ("x",), "time_format": "%y%m%d%H%M"}),
        ("x,a\n01/03/24 00:00,5\n02/03/24 00:00,6\n", {"time_format": "%d/%m/%y %H:%M"}),
        (
            "time,a\nFri Mar 01 00:00:00 2024,5\nSat Mar 02 00:00:00 2024,6\n",
            {"time_format": "%a %b %d %H:%M:%S %Y"},
        ),
    ],
)
def test_options_name_the_columns_and_their_form(read, content, options):
    description = read(content, **options).description
    assert (description.start, description.step) == ("2024-03-01 00:00", "P1D")
    assert description.readings == ("a",)


def test_a_bad_time_is_named(refused):
    content = "time,a\n2024-01-01,1\n%s,2\n2024-01-03,3\n2024-01-04,3\n"
    refused(content % "2024-13-45", "line 3: '2024-13-45'")
    refused(content % "", "line 3 has readings but no time", [content % ""])


def test_rows_are_added_in_a_format_stated_for_several_columns(fill):
    whole = "d,m,y,t,a\n" + "".join(
        f"9,Mar,24,{t},{at}\n" for at, t in enumerate([0, 30, 100, 130, 200])
    )
    options = {"time": ("d,m,y,t",), "time_format": "%d %b %y %H%M"}
    assert fill(whole.replace("9,Mar,24,130,3\n", ""), **options) == whole


@pytest.mark.parametrize("rows", ["time,a\nearly,1\nlate,2\n", "p,a\n2024 W1,1\n2024 W2,2\n"])
def test_a_time_that_cannot_be_read_is_not_dropped_in_silence(read, rows):
    assert "time_format" in str(read(rows).description.notes[0])
