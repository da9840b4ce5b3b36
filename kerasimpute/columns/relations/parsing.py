"""Reads the relations that the user wrote. Names may hold spaces and operators."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from kerasimpute.core.relations import Order, Register, Relation, Sum
from kerasimpute.core.wording import listed
from kerasimpute.errors import DataError, Setting


@dataclass(frozen=True)
class Stated:
    """The relations to be `kept` and `removed`, and whether to `search` for others."""

    kept: tuple[Relation, ...] = ()
    removed: tuple[Relation, ...] = ()
    search: bool = True

    def mentions(self, relation: Relation) -> bool:
        return _identity(relation) in map(_identity, self.kept + self.removed)


def parse_relations(texts: Sequence[str], columns: Sequence[str]) -> Stated:
    names = {name.strip(): name for name in columns}
    kept: dict[Hashable, Relation] = {}
    removed: dict[Hashable, Relation] = {}
    search = True
    for text in map(str.strip, texts):
        if text == "none":
            search = False
        elif relation := _parse(text, names):
            kept[_identity(relation)] = relation
        elif text.startswith("not ") and (relation := _parse(text.removeprefix("not "), names)):
            removed[_identity(relation)] = relation
        else:
            raise DataError(
                Setting("relations", text),
                " is no relation between different columns; write it like 'a<=b', 'total=a+b' or "
                f"'rise(register)=a', with names among {listed(list(columns))}",
            )
    for identity in kept.keys() & removed.keys():
        raise DataError(
            Setting("relations", str(kept[identity])), " is both stated and removed; leave one out"
        )
    return Stated(tuple(kept.values()), tuple(removed.values()), search)


def _identity(relation: Relation) -> Hashable:
    """The same however a relation is written."""
    if isinstance(relation, Sum):
        return frozenset([frozenset(relation.left), frozenset(relation.right)])
    return isinstance(relation, Order), relation.columns


def _parse(text: str, names: dict[str, str]) -> Relation | None:
    different = (one for one in _readings(text, names) if len({*one.columns}) == len(one.columns))
    return next(different, None)


def _readings(text: str, names: dict[str, str]) -> Iterator[Relation]:
    """Each way to read the text as a relation between these columns."""
    for low, high in [*_splits(text, "<="), *(pair[::-1] for pair in _splits(text, ">="))]:
        if low in names and high in names:
            yield Order(names[low], names[high])
    for left, right in _splits(text, "="):
        if (totals := _terms(left, names)) and (parts := _terms(right, names)):
            yield Sum(tuple(map(names.__getitem__, totals)), tuple(map(names.__getitem__, parts)))
        if (rise := re.fullmatch(r"rise\(\s*(.*?)\s*\)", left)) and rise[1] in names:
            for number, amount in [("1", right), *_splits(right, "*")]:
                if amount in names and (factor := _factor(number)):
                    yield Register(names[rise[1]], names[amount], factor)


def _splits(text: str, operator: str) -> Iterator[tuple[str, str]]:
    """The two sides of each place where the operator stands."""
    for match in re.finditer(re.escape(operator), text):
        yield text[: match.start()].strip(), text[match.end() :].strip()


def _terms(text: str, names: Collection[str]) -> list[str] | None:
    """The names that plus signs join."""
    pieces = text.split("+")
    read: dict[int, list[str]] = {0: []}  # the names that make up so many first pieces
    for stop in range(1, len(pieces) + 1):
        for start in list(read):
            if (name := "+".join(pieces[start:stop]).strip()) in names:
                read.setdefault(stop, [*read[start], name])
    return read.get(len(pieces))


def _factor(text: str) -> float | None:
    try:
        return float(text) if 0 < float(text) < math.inf else None
    except ValueError:
        return None
