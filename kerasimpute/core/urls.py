"""Tells a database's URL from a path, and keeps its password out of all that is shown or saved."""

from __future__ import annotations

import re
from urllib.parse import unquote, unquote_plus

_SCHEME = r"[A-Za-z][\w+]+://"
# A `Path` drops the second slash. The password reaches to the last @, since it may hold one.
_AFTER_USER = re.compile(r"([A-Za-z][\w+]+://?[^:/]*):(.*)(?=@)", re.DOTALL)
_SECRET_KEY = r"\w*(?:password|passwd|pwd|secret|token|credential|api_?key|odbc_connect)\w*"
_IN_QUERY = re.compile(rf"(?<=[?&; ]){_SECRET_KEY}=(.*?)(?:&(?=\w+=)|$)", re.IGNORECASE | re.DOTALL)


def is_url(value: object) -> bool:
    return isinstance(value, str) and re.match(_SCHEME, value) is not None


def without_password(url: str) -> str:
    """The same URL, for a driver that finds the password in the environment."""
    return _AFTER_USER.sub(r"\1", _IN_QUERY.sub("", url), count=1).rstrip("?&;")


def hide_passwords(text: str, url: str) -> str:
    """The text, with stars for each of the URL's passwords, whether escaped or not."""
    typed = _IN_QUERY.findall(url)
    typed += [password for _, password in _AFTER_USER.findall(_IN_QUERY.sub("", url))]
    spellings = {spell(one) for one in typed for spell in (str, unquote, unquote_plus)} - {""}
    for password in sorted(spellings, key=len, reverse=True):
        text = text.replace(password, "***")
    return text
