"""What may stand as a fact's statement, whichever way it comes in."""

from kenning.model.errors import InvalidError
from kenning.model.limits import MAX_STATEMENT_CHARACTERS, check_not_blank
from kenning.text.fences import without_own_words


def checked_statement(text: str) -> str:
    check_not_blank("the statement", text)
    if len(text) > MAX_STATEMENT_CHARACTERS:
        raise InvalidError(
            "input_too_large",
            f"the statement has {len(text):,} characters, over {MAX_STATEMENT_CHARACTERS:,}",
            hint="Put long text in a page or a file.",
        )
    if without_own_words(text) != text:
        raise InvalidError(
            "invalid_input",
            "the statement holds recalled text, which can't become a new fact",
            hint="State only what is new.",
        )
    return text.strip()
