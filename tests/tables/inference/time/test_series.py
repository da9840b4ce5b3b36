import pytest


def test_fills_never_cross_from_one_id_to_the_next(refused):
    content = "step,site,a\n0,A,1\n1,A,1\n2,A,%s\n3,B,%s\n4,B,7\n5,B,7\n"
    refused(content % ("", ""), "line 5: site changes", [content % (1, 7), content % (3, 5)])


def test_years_that_start_again_name_the_series(refused):
    content = "firm,year,a\n1,2016,1\n1,2017,%s\n2,2016,%s\n2,2017,7\n"
    refused(content % ("", ""), "lines 2 and 4", [content % (1, 7)])


def test_two_columns_may_name_the_series(refused):
    rows = [
        f"{t},{s},{v},{t + at}.5\n"
        for t in range(3)
        for at, (s, v) in enumerate(["Ax", "Ay", "Bx", "By"])
    ]
    refused("step,s,v,a\n" + "".join(rows), "s,v tells", [lambda t: len(t.panel.series) == 4])


def test_a_column_with_a_value_for_each_row_is_not_offered_as_the_series(refused):
    content = "date,n,a\n" + "".join(f"2024-05-06,{n * n},{n}.5\n" for n in range(30))
    refused(content, "time='none'", [content])


@pytest.mark.parametrize("cells", ["1 2 3 4 5 6", "3 4 3 4 4 3", "1.5 1.5 1.5 2.5 2.5 2.5"])
def test_row_numbers_and_readings_name_no_series(read, cells):
    content = "sensor,a\n" + "".join(f"{cell},1.5\n" for cell in cells.split())
    assert len(read(content).panel.series) == 1


def test_rows_that_stand_twice_are_kept_and_filled_alike(fill):
    content = "step,a\n0,0\n1,%s\n2,2\n1,%s\n2,2\n%s4,4\n4,4\n"
    assert fill(content % ("", "", "")) == content % (1, 1, "3,3\n")


def test_records_of_several_kinds_may_share_a_time(read):
    rows = [f"2024-05-06 {hour:02}:00,0,{100 + 3 * hour},\n" for hour in range(9)]
    rows += ["2024-05-06 03:00,1,,111\n", "2024-05-06 05:20,1,,117\n", rows[7]]
    panel = read("time,Record Type,regular,scan\n" + "".join(rows)).panel
    assert panel.columns == ("regular", "scan")
    read_cells = [[cell for cell in column if cell > 0] for column in panel.values[:].T]
    assert read_cells == [[*range(100, 127, 3)], [111, 117]]
