"""Find the lines of a definition by its name, for `PATH::NAME`."""

import re
from difflib import get_close_matches

from kenning.model.errors import InvalidError
from kenning.sources.line_tracking import Lines
from kenning.sources.tracking.languages import language_of
from kenning.sources.tracking.outline import Definition, outline_of, parser_for

_MOST_NAMED = 6
_BY_LINES = "Cite its lines, as PATH:FIRST-LAST."


def lines_of_definition(path: str, lines: list[str], name: str) -> Lines:
    """Resolve a full name, such as `Client.retry`, or else the end of one."""
    language = language_of(path)
    if language is None or language == "prose":
        raise _invalid(f"kenning can't find definitions in a file like {path}", _BY_LINES)
    if parser_for(language) is None:
        from kenning.installation import command_to_add

        hint = f"{_BY_LINES} Or run `{command_to_add('grammars')}`."
        raise _invalid(f"the grammar for {path} isn't installed", hint)
    outline = outline_of(lines, language)
    if outline is None:
        raise _invalid(f"{path} is too large or too deeply nested to parse", _BY_LINES)
    wanted = re.sub(r"::|(?<=\w)#", ".", re.sub(r"[(*)]", "", name.strip()))
    # A Rust `impl` has the name of its type, which is what is meant.
    known = [definition for definition in outline.definitions if definition.kind != "impl_item"]
    found = [definition for definition in known if _full_name(definition) == wanted]
    found = found or [
        definition for definition in known if _full_name(definition).endswith(f".{wanted}")
    ]
    if len(found) > 1:
        choices = [f"{_full_name(one)} ({path}:{one.lines[0]}-{one.lines[1]})" for one in found]
        raise _invalid(
            f"{path} has {len(found)} definitions of {name}: {', '.join(choices[:_MOST_NAMED])}",
            "Give the full name if that tells them apart, or else the lines.",
        )
    if found and not found[0].has_error:
        return found[0].lines
    if found or outline.has_error:
        raise _invalid(f"{path} doesn't parse, so {name} can't be found in it", _BY_LINES)
    by_last_name = {definition.name[-1]: _full_name(definition) for definition in known}
    close = get_close_matches(wanted.rpartition(".")[2], by_last_name)
    hint = f"Did you mean {' or '.join(by_last_name[last] for last in close)}?"
    raise _invalid(f"{path} doesn't define {name}", hint if close else _BY_LINES)


def _full_name(definition: Definition) -> str:
    return ".".join(definition.name)


def _invalid(message: str, hint: str) -> InvalidError:
    return InvalidError("invalid_citation", message, hint=hint)
