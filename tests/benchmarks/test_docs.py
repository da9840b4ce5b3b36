import pytest

from benchmarks import docs


@pytest.mark.parametrize("page", docs.PAGES, ids=lambda page: page.name)
def test_the_tables_match_the_results(page):
    text = page.read_text("utf-8")
    assert {match[2] for match in docs.MARKED.finditer(text)} == set(docs.PAGES[page])
    assert text == docs.updated(page), "run `python -m benchmarks.docs`"
