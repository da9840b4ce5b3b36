"""A cell's value as text, and text as a cell's value."""

from __future__ import annotations

import datetime
import re

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, to_excel
from openpyxl.utils.escape import unescape

from kerasimpute.tables.formats.excel.package import Element, Package, child

NUMBER = "n"
_EAST_ASIAN_DATES = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy")

_LAST_DAY = 2_900_000  # in the 9800s; much later days overflow `datetime`


class Values:
    """A workbook's shared strings, date styles and epoch, which give its cells their meaning."""

    def __init__(self, package: Package) -> None:
        self._strings: list[str] = []
        self._dates: dict[str | None, bool] = {}  # by style: whether it shows elapsed time
        for part in package.related(package.main, "sharedStrings").values():
            for _, item in package.stream(part, "{*}si"):
                self._strings.append(_string(item))
                item.clear()
        for styles in map(package.parse, package.related(package.main, "styles").values()):
            own = styles.iterfind("{*}numFmts/{*}numFmt")
            codes = {int(code.get("numFmtId")): code.get("formatCode") for code in own}
            codes = _EAST_ASIAN_DATES | BUILTIN_FORMATS | codes
            for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
                if is_date_format(code := codes.get(int(style.get("numFmtId", 0)))):
                    self._dates[str(at)] = is_timedelta_format(code)
        is_mac = package.workbook.xpath("*[@date1904='1' or @date1904='true']")
        self._epoch = MAC_EPOCH if is_mac else WINDOWS_EPOCH

    def read(self, content: Element, kind: str, style: str | None) -> str:
        """The text of a cell's `v` or `is` element."""
        text = _string(content) if kind == "inlineStr" else content.text or ""
        if not text or kind != NUMBER:
            if text and kind in ("s", "b"):
                return (self._strings if kind == "s" else ("FALSE", "TRUE"))[int(text)]
            return text.strip()
        if style in self._dates and 0 <= (days := float(text)) < _LAST_DAY:
            if days > 1 and not self._dates[style]:
                return from_excel(days, self._epoch).isoformat(" ")
            minutes, millis = divmod(round(days * 86_400_000), 60_000)
            return f"{minutes // 60:02}:{minutes % 60:02}:{millis / 1000:06.3f}".removesuffix(
                ".000"
            )
        # Excel shows 15 significant digits; any more that it stores are float noise.
        return text if len(text) < 16 or text.isdigit() else f"{float(text):.15g}"

    def write(self, cell: Element, text: str, kind: str) -> None:
        """Give a cell this text, as a value of this kind. Text is never taken as a formula."""
        del cell[:]
        for attribute in ("t", "cm", "vm"):
            cell.attrib.pop(attribute, None)
        if kind == NUMBER and re.fullmatch(r"\d+:\d\d:[\d.]+", text):
            hours, minutes, seconds = map(float, text.split(":"))
            text = str((3600 * hours + 60 * minutes + seconds) / 86_400)
        elif kind == NUMBER and re.match(r"\d{4}-\d\d-", text):
            text = str(to_excel(datetime.datetime.fromisoformat(text), self._epoch))
        if kind == NUMBER and re.fullmatch(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?", text):
            child(cell, "v").text = text.replace(",", ".").removesuffix(".0")
        elif kind == "d" or (kind == "b" and text.upper() in ("FALSE", "TRUE")):
            cell.set("t", kind)
            child(cell, "v").text = text if kind == "d" else str(int(text.upper() == "TRUE"))
        else:
            cell.set("t", "inlineStr")
            escaped = re.sub(
                r"[\0-\x08\x0b-\x1f]|_(?=x\w{4}_)", lambda c: f"_x{ord(c[0]):04X}_", text
            )
            child(child(cell, "is"), "t").text = escaped


def _string(item: Element) -> str:
    runs = (run for run in item.iter("{*}t") if not run.getparent().tag.endswith("rPh"))
    return unescape("".join(run.text or "" for run in runs)).strip()
