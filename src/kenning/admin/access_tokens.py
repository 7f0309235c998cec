"""`token`: create, list and revoke the bearer tokens that an HTTP server accepts."""

import os
from typing import NamedTuple

from kenning.commit import token_grants as tokens
from kenning.model.errors import AccessError, ConflictError, InvalidError, NotFoundError
from kenning.model.identity import sha256
from kenning.model.limits import check_not_blank
from kenning.model.remote_caller import Access
from kenning.operation import operation
from kenning.store.database import Database
from kenning.store.tokens import Token, every_token
from kenning.text.dates import local_day
from kenning.text.printable import one_line
from kenning.workspace.workspace import Workspace

_LONGEST_NAME = 100


class TokenCreateResult(NamedTuple):
    token: Token
    #: What a client presents. Only its hash is kept.
    secret: str


class TokenRevokeResult(NamedTuple):
    token: Token


class TokenListResult(NamedTuple):
    tokens: list[Token]


def _line(token: Token) -> str:
    ended = f", revoked {local_day(token.revoked_at)}" if token.revoked_at else ""
    return f"{token.id}  {token.name}  {token.access}, made {local_day(token.created_at)}{ended}"


@operation(
    "token create",
    "write",
    text=lambda new: f"{_line(new.token)}\nThis is shown only once:\nKENNING_TOKEN={new.secret}",
    is_located=False,
    takes_draft=False,
    effect="adds",
    served="admin",
)
def token_create(workspace: Workspace, name: str, *, access: Access = "read") -> TokenCreateResult:
    """Make a token for this project, which every server on its store accepts.

    Args:
        name: Who or what will hold it.
        access: What it allows. Each level includes those before it.
    """
    check_not_blank("the name", name)
    if name != one_line(name, _LONGEST_NAME) or name.isdecimal():
        message = f"a token's name is one line of up to {_LONGEST_NAME} characters, and no number"
        raise InvalidError("invalid_input", message)
    database = workspace.database
    if any(token.name == name and not token.revoked_at for token in every_token(database)):
        raise ConflictError(
            "token_exists", f"there is a token {name!r}", hint="Revoke it, or choose another name."
        )
    secret = f"knt_{os.urandom(24).hex()}"
    tokens.grant(workspace.live, workspace.caller.actor, name, access, digest_of(secret))
    return TokenCreateResult(every_token(database)[-1], secret)


@operation(
    "token list",
    "read",
    text=lambda reply: "\n".join(map(_line, reply.tokens)) or "There are no tokens.",
    is_located=False,
    takes_draft=False,
    served="admin",
)
def token_list(workspace: Workspace) -> TokenListResult:
    """List the tokens, revoked ones too."""
    return TokenListResult(every_token(workspace.database))


@operation(
    "token revoke",
    "write",
    text=lambda reply: _line(reply.token),
    is_located=False,
    takes_draft=False,
    served="admin",
)
def token_revoke(workspace: Workspace, name: str) -> TokenRevokeResult:
    """End a token for good. Every server refuses it from its next request.

    Args:
        name: Its name or number.
    """
    token = _latest(workspace.database, name)
    if not token.revoked_at:
        tokens.revoke(workspace.live, workspace.caller.actor, token)
    return TokenRevokeResult(_latest(workspace.database, str(token.id)))


def admitted(token: Token | None) -> Token:
    """Return the token if it is valid, and refuse an unknown or revoked one."""
    hint = "`kenning token create` on the server makes one."
    if token is None:
        raise AccessError("token_unknown", "the token is not one of this project's", hint=hint)
    if token.revoked_at:
        raise AccessError("token_revoked", "the token has been revoked", hint=hint)
    return token


def _latest(database: Database, name: str) -> Token:
    for token in reversed(every_token(database)):
        if name in (token.name, str(token.id)):
            return token
    raise NotFoundError(
        "token_not_found", f"there is no token {name!r}", hint="See `kenning token list`."
    )


def digest_of(secret: str) -> str:
    """Hash a token's secret. It has 192 random bits, so a slow hash would add nothing."""
    return sha256(secret.encode(errors="replace"))
