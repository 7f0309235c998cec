"""Read a file into a snapshot, ready to become a source."""

import os

from kenning.markdown.parsed_page import title_of
from kenning.mirrors.walk import is_ignored
from kenning.model.entities import Format
from kenning.model.errors import InvalidError, RefusedError
from kenning.model.source_store import Snapshot
from kenning.sources.private_notes import public_content
from kenning.text.encoding import as_source, decode, storable
from kenning.text.fences import without_own_words
from kenning.text.parts import NOTEBOOK, is_document
from kenning.text.secrets import describe_secret
from kenning.text.secrets.files import describe_secret_file, looks_like_transcript, mask_file

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
_HTML = (".html", ".htm", ".xhtml")
_PROSE = ("", ".txt", ".text", ".rst", ".adoc", ".org", ".rtf", ".tex")
_BUILD_FILES = ("makefile", "dockerfile", "justfile", "gemfile", "rakefile", "cmakelists.txt")


def file_snapshot(
    path: str, content: bytes, on_disk: str | None = None, *, allow_secrets: bool = False
) -> Snapshot:
    """Snapshot a document, masking likely secrets. Refuse binary, blank or secret files.

    `on_disk` is the file, if it is on this machine, so that Git's ignore rules can be consulted.
    """
    name = os.path.basename(path)
    if not allow_secrets:
        check_not_sensitive(path, "")
    content = as_source(public_content(content, on_disk or path), path)
    text = decode(content, path).text
    if not text.strip():
        raise InvalidError("invalid_input", f"{path} is blank")
    if not without_own_words(text).strip():
        raise InvalidError("invalid_input", f"{path} holds only text that kenning wrote")
    if not allow_secrets:
        if not looks_like_transcript(path, text):  # which is masked, as an imported one is
            check_not_sensitive(path, text)
        content = mask_file(content, path, lambda: on_disk is not None and is_ignored(on_disk))
        text = decode(content, path).text
    format = format_of(name, text)
    title = title_of(text) if format == "markdown" else None
    return Snapshot(path, path, storable(title or path), format, content)


def check_not_sensitive(path: str, text: str) -> None:
    if reason := describe_secret_file(os.path.basename(path)):
        raise _sensitive(f"{path} may hold secrets: {reason}")
    if secret := describe_secret(f"{text}\n{path}", only_certain=True):
        raise _sensitive(f"{path} seems to hold a secret: {secret}")


def _sensitive(message: str) -> RefusedError:
    return RefusedError(
        "possible_secret_detected",
        message,
        hint="Use a copy without the secret. If it is harmless, `kenning source add` takes it with"
        " --acknowledge-sensitive-source.",
    )


def format_of(name: str, text: str) -> Format:
    name = name.lower()
    extension = os.path.splitext(name)[1]
    if is_document(name):  # a client of an earlier version sends a notebook as JSON
        return "code" if extension == NOTEBOOK and text.lstrip().startswith("{") else "prose"
    if extension in _MARKDOWN:
        return "markdown"
    if extension in _HTML or text[:200].lstrip().lower().startswith(("<!doctype html", "<html")):
        return "html"
    if extension in _PROSE and name not in _BUILD_FILES and not text.startswith("#!"):
        return "prose"
    return "code"
