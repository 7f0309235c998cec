"""Grant and revoke tokens. No version holds one, so neither undo nor a checkpoint can revive it."""

from kenning.commit.path import commit
from kenning.model.entities import Actor
from kenning.model.log import Intent
from kenning.model.remote_caller import Access
from kenning.store import writing
from kenning.store.tokens import Token
from kenning.store.view import View


def grant(view: View, actor: Actor, name: str, access: Access, digest: str) -> None:
    with view.database.writing():
        entry = commit(view, Intent("token_create", name, {"access": access}, actor, "note"), [])
        writing.write_token(view.database, entry.id, digest, access)


def revoke(view: View, actor: Actor, token: Token) -> None:
    with view.database.writing():
        entry = commit(
            view, Intent("token_revoke", token.name, {"id": token.id}, actor, "note"), []
        )
        writing.revoke_token(view.database, token.id, entry.id)
