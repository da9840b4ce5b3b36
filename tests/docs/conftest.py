import re
import textwrap

import pytest


@pytest.fixture
def code_blocks():
    """A function from a Markdown page to its fenced blocks, as (language, code) in order."""

    def blocks(page):
        fenced = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"), re.M | re.S)
        return [(language, textwrap.dedent(code)) for language, code in fenced]

    return blocks
