"""Which keys can be file names on Linux, macOS and Windows alike."""

_FORBIDDEN = '<>:"\\|?*'
_DEVICES = {"con", "prn", "aux", "nul"} | {
    f"{port}{number}" for port in ("com", "lpt") for number in range(1, 10)
}
#: File systems allow 255 bytes. The rest is room for `.md` and for marking a conflicting copy.
_LONGEST_SEGMENT = 230
_LONGEST_NAME = 80


def name_problem(name: str) -> str | None:
    """Why `name` can't be that of a changeset or a checkpoint, or None if it can."""
    if "/" in name:
        return "it holds a slash"
    if len(name.encode()) > _LONGEST_NAME:
        return f"it is longer than {_LONGEST_NAME} bytes"
    return key_problem(name)


def portable(name: str) -> str:
    """The nearest name that is a valid file name on every system."""
    safe = "".join(
        "-" if character in _FORBIDDEN + "/" or not character.isprintable() else character
        for character in name
    )
    safe = safe.encode()[: _LONGEST_SEGMENT - 30].decode(errors="ignore").strip(". ")
    return safe if key_problem(safe) is None else f"_{safe}"


def slug_of(title: str) -> str:
    """Letters and digits of any script, with their marks, joined by hyphens."""
    import unicodedata

    kept = (
        character if unicodedata.category(character)[0] in "LMN" else " "
        for character in title.lower()
    )
    return "-".join("".join(kept).split())


def key_problem(key: str) -> str | None:
    """Why `key` can't name a page's file, or None if it can."""
    for segment in key.split("/"):
        if not segment.strip():
            return "it is blank, or has a blank folder name"
        if segment != segment.strip():
            return "it starts or ends with a space"
        if segment.startswith("."):
            return "a name that starts with a dot is hidden"
        if segment.endswith("."):
            return "Windows drops a dot at the end of a name"
        if any(character < " " or "\x7f" <= character <= "\x9f" for character in segment):
            return "it holds a control character"
        if forbidden := [character for character in segment if character in _FORBIDDEN]:
            return f"Windows doesn't allow {forbidden[0]} in a file name"
        if segment.partition(".")[0].lower() in _DEVICES:
            return f"Windows reserves the name {segment}"
        if len(segment.encode()) > _LONGEST_SEGMENT:
            return f"it is longer than {_LONGEST_SEGMENT} bytes"
    return None
