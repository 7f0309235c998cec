"""`source diff`: compare a source with its file, or with another source, as a unified diff."""

from collections.abc import Iterator
from difflib import unified_diff
from typing import Literal, NamedTuple

from kenning.mirrors.walk import is_ignored
from kenning.model.entities import Source
from kenning.model.errors import InvalidError, NotFoundError
from kenning.model.identity import sha256
from kenning.model.limits import MEBIBYTE
from kenning.operation import Path, operation
from kenning.sources.consent import Consent
from kenning.sources.snapshot import check_not_sensitive
from kenning.sources.source_lookup import SourceId, find_source, text_of
from kenning.sources.source_status import compare_with_file, head_of
from kenning.store import sources
from kenning.store.view import View
from kenning.text.encoding import decode
from kenning.text.secrets.files import mask_file
from kenning.workspace.workspace import Workspace

_MOST_DIFF_BYTES = 8 * MEBIBYTE
_MOST_DIFF_LINES = 200_000
_MOST_DIFF_CHARACTERS = 100_000
_CONTEXT_LINES = 3


class DiffSide(NamedTuple):
    kind: Literal["source", "live"]
    content_hash: str
    bytes: int
    source_id: int | None = None
    tracked_path: str | None = None
    head_source_id: int | None = None
    head_revision: int | None = None


class DiffText(NamedTuple):
    format: str
    context_lines: int
    text: str
    returned_chars: int
    total_chars: int
    truncated: bool


class SourceDiffResult(NamedTuple):
    changed: bool
    from_: DiffSide
    to: DiffSide
    diff: DiffText


def _diff_text(reply: SourceDiffResult) -> str:
    if not reply.changed:
        return "No change."
    return reply.diff.text + ("\n[truncated]" if reply.diff.truncated else "")


@operation("source diff", "read", text=_diff_text)
def source_diff(
    workspace: Workspace,
    id: SourceId,
    *,
    path: Path | None = None,
    to_source: SourceId | None = None,
    max_chars: int = 20_000,
    allow_external_source: bool = False,
    acknowledge_sensitive_source: bool = False,
) -> SourceDiffResult:
    """Compare a source with its file as it is now, or with another source.

    Args:
        id: The older side, by number or hash.
        path: Which file, if several have held the source.
        to_source: Compare with this source instead of a file.
        max_chars: Give at most this many characters of the diff, up to 100,000.
        allow_external_source: Read a file that is outside the project.
        acknowledge_sensitive_source: Show the file although it looks as if it holds a secret.
    """
    if not 1 <= max_chars <= _MOST_DIFF_CHARACTERS:
        raise InvalidError("invalid_limit", f"max-chars must be from 1 to {_MOST_DIFF_CHARACTERS}")
    if path is not None and to_source is not None:
        raise InvalidError("invalid_input", "give --path or --to-source, not both")
    view = workspace.view
    source = find_source(view, id)
    old, old_text = _snapshot_side(view, source)
    if to_source is None:
        consent = Consent(allow_external_source, acknowledge_sensitive_source)
        new, new_text = _live_side(workspace, _path_of(view, source, path), consent)
    else:
        new, new_text = _snapshot_side(view, find_source(view, to_source))
    text = "".join(_unified(old, old_text, new, new_text))
    part = text[:max_chars]
    diff = DiffText("unified", _CONTEXT_LINES, part, len(part), len(text), len(part) < len(text))
    return SourceDiffResult(old.content_hash != new.content_hash, old, new, diff)


def _path_of(view: View, source: Source, wanted: Path | None) -> str:
    paths = sources.paths_that_held(view, source.id)
    hint = f"Give --path with one of: {', '.join(paths)}"
    if not paths or source.format == "conversation":
        raise NotFoundError(
            "source_diff_untracked",
            f"source {source.id} is not the whole of any known file",
            hint="Compare it with another source, by --to-source.",
        )
    if wanted is None and len(paths) > 1:
        message = f"{len(paths)} paths have held source {source.id}"
        details = {"paths": paths}
        raise InvalidError("source_diff_path_required", message, hint=hint, details=details)
    if wanted is not None and wanted not in paths:
        message = f"{wanted} never held source {source.id}"
        raise NotFoundError("source_diff_path_not_found", message, hint=hint)
    return paths[0] if wanted is None else str(wanted)


def _snapshot_side(view: View, source: Source) -> tuple[DiffSide, str]:
    _check_size(f"source {source.id}", source.bytes, _MOST_DIFF_BYTES, "bytes")
    return DiffSide("source", source.content_hash, source.bytes, source.id), text_of(view, source)


def _live_side(workspace: Workspace, path: str, consent: Consent) -> tuple[DiffSide, str]:
    head, head_source = head_of(workspace.view, path)
    live = compare_with_file(workspace, head, head_source, consent)
    _check_size(path, live.size or 0, _MOST_DIFF_BYTES, "bytes")
    if live.content is None:
        raise NotFoundError("source_diff_unavailable", f"{path} is {live.message or live.state}")
    text = decode(live.content, path).text
    if not consent.to_sensitive:
        check_not_sensitive(path, text)
        on_disk = workspace.location.on_disk(path)
        text = decode(mask_file(live.content, path, lambda: is_ignored(on_disk)), path).text
    side = DiffSide(
        "live", sha256(live.content), len(live.content), None, path, head.source_id, head.number
    )
    return side, text


def _check_size(name: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        message = f"{name} has {size:,} {unit}, and a diff takes at most {limit:,}"
        raise InvalidError("source_diff_too_large", message)


def _unified(old: DiffSide, old_text: str, new: DiffSide, new_text: str) -> Iterator[str]:
    names = [f"{side.kind}:{side.tracked_path or side.source_id}" for side in (old, new)]
    versions = []
    for name, text in zip(names, (old_text, new_text), strict=True):
        *lines, last = text.split("\n")
        _check_size(name, len(lines) + bool(last), _MOST_DIFF_LINES, "lines")
        ending = [f"{last}\n\\ No newline at end of file\n"] if last else []
        versions.append([line + "\n" for line in lines] + ending)
    return unified_diff(versions[0], versions[1], names[0], names[1], n=_CONTEXT_LINES)
