import csv
import io

import numpy as np
import pytest

from kerasimpute.tables import Fills, ReadOptions, read_table


@pytest.mark.parametrize(("cell", "name"), [('"St ""A"""', 'St "A"'), ('5" pipe', '5" pipe')])
def test_a_quote_in_a_name_is_one_quote_when_read_and_in_an_added_row(tmp_path, cell, name):
    path, out = tmp_path / "pipes.csv", io.BytesIO()
    rows = [f"{cell},2024-01-0{day},{day * day}.5\n" for day in (1, 2, 3, 5, 6, 7)]
    path.write_text("".join(["site,date,flow\n", *rows]))
    table = read_table(path, ReadOptions(series="site"))
    assert table.panel.series == [name]

    table.write(Fills(np.nan_to_num(table.panel.values[:])), out, False, path)
    assert [row[0] for row in csv.reader(out.getvalue().decode().splitlines())][1:] == [name] * 7
