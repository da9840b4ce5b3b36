"""What a column's name says of it, where its readings alone cannot."""

from __future__ import annotations

import re

_AMOUNT = re.compile(r"\b(rain(fall)?|precip(itation)?|prcp|[kmg]?wh)\b")
# A rate, a price, a stock, or a sum over a moving window, none of which adds up.
_NO_AMOUNT = re.compile(
    r"\b(rate|intensity|prob\w*|chance|pct|percent|per|h|hr|\d+ ?(h|hrs?|d|min)|price|cost|tariff"
    r"|eur|usd|gbp|ct|co2|soc|battery|stor\w+|capacity|level|remaining|today|daily|last|event"
    r"|mean|avg|max|min|temp\w*|ph|type)\b"
)
_COUNTER = re.compile(r"\b(total|cum\w*|accum\w*|meter|register|counter|odometer|index|reading)\b")
_HUMIDITY = re.compile(r"\b(rh|relh|(r|rel)?hum(id|idity)?)\d*\b")
# In a plant, RH is also a machine's right-hand side, and a boiler's reheater.
_NO_HUMIDITY = re.compile(
    r"\b(temp\w*|deg\w*|bearing|brg|press\w*|bar|psi|speed|rpm|current|amps?|volt\w*|flow|load"
    r"|torque|vib\w*|steam|motor|abs\w*|specific|ratio)\b"
)


def names_an_amount(name: str) -> bool:
    words = _words(name)
    return bool(_AMOUNT.search(words) and not (_NO_AMOUNT.search(words) or _COUNTER.search(words)))


def names_a_counter(name: str) -> bool:
    return bool(_COUNTER.search(_words(name)))


def names_a_humidity(name: str) -> bool:
    words = _words(name)
    return bool(_HUMIDITY.search(words) and not _NO_HUMIDITY.search(words))


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).replace("/", " per ")
    return " ".join(re.findall(r"[^\W_]+", spaced.replace("%", " pct "))).lower()
