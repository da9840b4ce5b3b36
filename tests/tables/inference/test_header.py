import pytest

ROWS = "".join(f"2024,5,{day},{day % 3}.5,1{day}\n" for day in range(1, 7))


@pytest.mark.parametrize(
    "top",
    [
        "Source,Lat,Lon,Unit,Kind\nModel,40.5,-105.1,W,v3\nYear,Month,Day,a,b\n",
        "#type,long,long,double,double\n#default,,,,\nYear,Month,Day,a,b\n",
        "Year,Month,Day,a,b\n-,-,-,m,s\n",
    ],
)
@pytest.mark.parametrize("padding", ["", ",,"])
def test_the_names_come_from_the_right_line(read, top, padding):
    description = read((top + ROWS).replace("\n", padding + "\n")).description
    assert (description.readings, description.rows) == (("a", "b"), 6)


def test_dates_in_a_preamble_do_not_start_the_table(read):
    top = "from,to\n2008-01-01,2024-06-01\n\ndate,a,b\n"
    table = read(top + "".join(f"2024-05-0{day},1.5,2.5\n" for day in range(1, 7)))
    assert (table.panel.columns, table.description.rows) == (("a", "b"), 6)


def test_settings_under_the_names_are_left_as_they_are(fill):
    top = "id,time,event,a,rate\n1,,Device,,\n2,,Alert,200,3\n3,,Alert,70,\n"
    rows = "4,2024-05-06,EGV,1,5\n5,2024-05-07,EGV,%s,5\n6,2024-05-08,EGV,3,5\n"
    assert fill(top + rows % "") == top + rows % 2


@pytest.mark.parametrize("options", [{}, {"header_row": 0}, {"header_row": 0, "skip_rows": 2}])
def test_a_preamble_may_stand_over_a_table_with_no_names(read, options):
    content = "PLACE,Town,50.0\nDESIGN,1,2,3,4,5,6,7\n" + ROWS
    description = read(content, time=("column 1,column 2,column 3",), **options).description
    assert (description.rows, description.start) == (6, "2024-05-01 00:00")


def test_skipped_lines_are_never_names_or_data(read, refused):
    content = "x;y\n" + "7;8\n" * 1200 + "a,b\n1,2\n3,4\n"
    assert read(content, skip_rows=1201).panel.values.tolist() == [[1, 2], [3, 4]]
    named = [lambda table: table.panel.columns == ("a", "b")]
    refused(content, "from the top", named, skip_rows=1201, header_row=1)


def test_doubtful_names_are_asked_about(refused):
    cured = [lambda t: t.panel.columns[1] == "12", lambda t: t.panel.columns[1] == "column 2"]
    refused("Latitude,52.1\nHeight,12\n1.5,2\n2.5,4\n", "line 2 has numbers", cured)


def test_one_number_or_two_is_asked_about(refused):
    cured = [
        lambda t: t.panel.values[0].tolist() == [1.5],
        lambda t: t.panel.values[0].tolist() == [1, 5],
    ]
    refused("level\n1,5\n4,5\n", "line 2", cured)


@pytest.mark.parametrize("options", [{}, {"time": ("none",)}])
def test_a_legend_under_the_table_is_never_filled(fill, options):
    content = "time,a,b\n20240506:1000,1,2\n20240506:1100,%s,2\n20240506:1200,3,2\n\n"
    content += "a: irradiance (W/m2)\nb: wind, at 10 m, mean, in m/s\n\nSome Agency, 2001-2024\n"
    assert fill(content % "", **options) == content % 2
