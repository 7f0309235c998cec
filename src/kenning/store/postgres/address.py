"""A store's URL: libpq's, with an optional `schema` parameter."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from kenning.model.errors import InvalidError

SCHEMES = ("postgresql://", "postgres://")
_DEFAULT_SCHEMA = "kenning"


class PostgresAddress(NamedTuple):
    for_libpq: str
    schema: str
    #: Without anything that may be secret.
    shown: str


def read_address(url: str) -> PostgresAddress:
    if not url.startswith(SCHEMES):
        raise InvalidError(
            "invalid_config",
            "a database's URL starts with postgresql://",
            hint="It has the form postgresql://USER:PASSWORD@HOST/DATABASE.",
        )
    base, _, query = url.partition("?")
    parameters = query.split("&") if query else []
    named = [parameter for parameter in parameters if parameter.startswith("schema=")]
    schema = unquote(named[-1].partition("=")[2]) if named else _DEFAULT_SCHEMA
    if not re.fullmatch(r"[a-z_][a-z0-9_]{0,62}", schema):
        raise InvalidError(
            "invalid_config",
            f"{schema!r} can't name a schema",
            hint="Use lower-case letters, digits and underscores.",
        )
    rest = "&".join(parameter for parameter in parameters if parameter not in named)
    place = url.partition("://")[2].rpartition("@")[2].partition("?")[0]
    shown = f"{SCHEMES[0]}{place}?schema={schema}" if named else f"{SCHEMES[0]}{place}"
    return PostgresAddress(f"{base}?{rest}" if rest else base, schema, shown)
