"""What a worker keeps between hooks: imported code, open stores and the embedding model."""

import os
from contextlib import suppress
from importlib import import_module

from kenning.interfaces.hooks.briefing import Briefing
from kenning.interfaces.hooks.handlers import compose
from kenning.interfaces.hooks.host_events import read_event
from kenning.interfaces.hooks.worker_supervisor import is_wanted
from kenning.model.errors import KenningError
from kenning.workspace import vector_access
from kenning.workspace.caller import Caller
from kenning.workspace.connection_cache import ConnectionCache
from kenning.workspace.location import Location
from kenning.workspace.worker_address import worker_names
from kenning.workspace.workspace import Workspace

#: What a rehearsal doesn't reach, if its prompt matches nothing.
_MODULES = (
    "interfaces.hooks.before_edit",
    "interfaces.hooks.episode_brief",
    "interfaces.hooks.on_start",
    "interfaces.hooks.on_tool",
    "recall.recall",
    "text.secrets.context",
)
_REHEARSAL = b'{"hook_event_name": "", "prompt": "Why does the build fail after the last change?"}'


class WarmState:
    #: That of a hook which only reads, since all share the connections.
    LOCK_TIMEOUT = 0.1

    def __init__(self, project: str, worker_name: str) -> None:
        self._caller = Caller(
            project, interface="hook", scans=False, lock_timeout=self.LOCK_TIMEOUT
        )
        self._worker_name = worker_name
        self.connections = ConnectionCache()
        #: For each store's folder, the model of its vectors as it stood when it was last tried.
        self._tried: dict[str, object] = {}
        self.has_model = False

    def serves(self, location: Location) -> bool:
        """Whether a store is that of the worker's own project, and may be kept open."""
        if location.root is None or location.is_unmoved:
            return False
        return worker_names(location.root)[:1] == [self._worker_name]

    def is_turned_off(self) -> bool:
        with suppress(KenningError, OSError), Workspace(self._caller) as workspace:
            return not is_wanted(workspace)
        return False

    def rehearse(self) -> None:
        """Load the model and answer a prompt to nobody, so that the first real one is quick."""
        for name in _MODULES:
            import_module(f"kenning.{name}")
        self.load_models()
        caller = self._caller._replace(has_model=self.has_model)
        with suppress(KenningError, OSError), Workspace(caller) as workspace:
            event = read_event("claude", _REHEARSAL)._replace(folder=caller.folder)
            compose(Briefing(workspace, event), "prompt")

    def load_models(self) -> None:
        """Load the model of each store that has vectors. `doctor` says why one can't be."""
        with suppress(KenningError, OSError), Workspace(self._caller) as workspace:
            for store in (workspace, workspace.personal()):
                with suppress(KenningError):
                    self._load_model(store)

    def _load_model(self, store: Workspace) -> None:
        if not os.path.isdir(store.location.folder) or not vector_access.state_of(store):
            return
        card = vector_access.card_for(store)
        if self._tried.get(store.location.folder) != card and vector_access.is_enabled(store):
            self._tried[store.location.folder] = card
            vector_access.load_embedder(card).query("warm", {})
            self.has_model = True
