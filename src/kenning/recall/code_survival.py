"""Tell whether the code that an episode wrote has since been rewritten or deleted."""

from datetime import datetime

from kenning.model.citation import is_relative
from kenning.model.commits import TRUNKS
from kenning.recall.episodes import Episode
from kenning.recall.items import CodeSince
from kenning.sources.tracking.cache import digest
from kenning.sources.tracking.work_tree import WorkTree
from kenning.workspace.workspace import Workspace

_MOST_FILES = 40
_HOOK_SECONDS, _SECONDS = 0.4, 5.0
_PROSE = (".md", ".mdx", ".rst", ".txt")


def code_since(store: Workspace, episode: Episode) -> CodeSince | None:
    """Judge an episode's code. The answer is kept until one of its files changes."""
    files = [name for name in episode.files if is_relative(name) and not name.endswith(_PROSE)]
    edits = [turn.ts for _, turn in episode.turns if turn.files and turn.ts]
    if not (files and edits and store.branches.checkout) or episode.is_commit:
        return None
    tree, files = WorkTree(store.location), files[:_MOST_FILES]
    present = list(filter(None, map(tree.present_name, files)))
    question = ("episode code", edits[0], edits[-1], files)
    inputs = digest(present, tree.stamps(present))
    is_hook = store.caller.interface == "hook"
    verdict: CodeSince | None
    verdict, is_final = tree.cache.get(question, inputs) or (None, None)
    # A hook doesn't try again what took too long, which the next command finishes.
    if is_final is None or not (is_final or is_hook):
        from kenning.recall.written_lines import Edits, fate_of_lines
        from kenning.workspace.patches import GitReader

        root = store.location.root or ""
        git = GitReader(root, _HOOK_SECONDS if is_hook else _SECONDS)
        start, end = (int(datetime.fromisoformat(edits[at]).timestamp()) for at in (0, -1))
        made = Edits(files, start, end, episode.branch in (None, *TRUNKS))
        try:
            verdict, is_final = fate_of_lines(git, tree, made, present), True
        except OSError:
            verdict, is_final = None, not is_hook
        tree.keep(question, inputs, (verdict, is_final))
    return verdict
