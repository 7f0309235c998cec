"""Merge two edits of one page: the body by lines with `git merge-file`, front matter by fields."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kenning.markdown.frontmatter import Absent, FrontMatter, read_front_matter, set_field
from kenning.markdown.yaml_values import Value, meaning
from kenning.mirrors.git_process import run_git
from kenning.model.errors import InvalidError
from kenning.text.encoding import newline_of

Field = Value | Absent
_TOP_KEY = re.compile(r"""(?m)^["']?([^\s#'"-][^\n:'"]*)["']? *:(?=\s)""")


class MergedText(NamedTuple):
    """Two texts that each have every edit which overlaps no other."""

    #: Where edits overlap, this has ours.
    ours: str
    #: And this has theirs.
    theirs: str

    @property
    def is_clean(self) -> bool:
        return self.ours == self.theirs


def merge_texts(base: str, ours: str, theirs: str) -> MergedText:
    """Merge what two sides have made of a page whose text was `base`."""
    if ours in (base, theirs) or theirs == base:
        changed = ours if theirs == base else theirs
        return MergedText(changed, changed)
    texts = [base, ours, theirs]
    old_end, our_end, their_end = map(newline_of, texts)
    if not old_end == our_end == their_end:  # or every line would seem to have been edited
        end = our_end if their_end == old_end else their_end
        texts = [re.sub(r"\r?\n", end, text) for text in texts]
    fronts = [read_front_matter(text) for text in texts]
    pairs = list(zip(texts, fronts, strict=True))
    head = _merge_heads([text[: front.body_start] for text, front in pairs], fronts)
    body = _merge_lines([text[front.body_start :] for text, front in pairs])
    return MergedText(_joined(head.ours, body.ours), _joined(head.theirs, body.theirs))


def _joined(head: str, body: str) -> str:
    is_open = head and body and not head.endswith("\n")
    return head + newline_of(head) + body if is_open else head + body


def _merge_lines(texts: Sequence[str]) -> MergedText:
    """Merge the base, our text and theirs.

    Git takes edits of neighbouring lines for a conflict, so those are tried again with a spacer
    after each line. It then still attaches an insertion or a removal to the next line, so the last
    try is from the bottom up.
    """
    base, ours, theirs = texts
    if ours in (base, theirs) or theirs == base:
        return merge_texts(base, ours, theirs)
    tries = [_merge_with_git(texts, "", 1)]
    for step in (1, -1):
        if tries[-1].is_clean:
            break
        spaced = _merge_with_git(texts, "-\n", step)
        if _adds_up(spaced.ours, base, ours, theirs) and _adds_up(
            spaced.theirs, base, theirs, ours
        ):
            tries.append(spaced)
    return min(
        tries,
        key=lambda merged: (not merged.is_clean, len(_lines(merged.ours) ^ _lines(merged.theirs))),
    )


def _adds_up(*texts: str) -> bool:
    """Whether a merge differs from the favoured side only by lines that the other side edited.

    Among spacers, Git may take a line that stayed for one that moved, and so keep it wrongly.
    """
    merged, base, favoured, other = (Counter(text.split("\n")) for text in texts)
    return merged - favoured <= other - base and favoured - merged <= base - other


def _lines(text: str) -> set[str]:
    return set(text.split("\n"))


def _merge_with_git(texts: Sequence[str], spacer: str, step: int) -> MergedText:
    with TemporaryDirectory(prefix="kenning-merge-") as folder:
        for name, text in zip(("base", "ours", "theirs"), texts, strict=True):
            marked = "".join(f">{line}\n{spacer}" for line in text.split("\n")[::step])
            with open(os.path.join(folder, name), "wb") as file:
                file.write(marked.encode(errors="surrogatepass"))
        sides = []
        for side in ("--ours", "--theirs"):
            ran = run_git(folder, "merge-file", "--stdout", side, "ours", "base", "theirs")
            if ran.returncode:  # Git takes a text with a NUL for binary
                return MergedText(texts[1], texts[2])
            lines = ran.stdout.decode(errors="surrogatepass").split("\n")
            sides.append("\n".join(line[1:] for line in lines[::step] if line.startswith(">")))
    return MergedText(*sides)


def _merge_heads(heads: Sequence[str], fronts: Sequence[FrontMatter]) -> MergedText:
    """Merge front matter by lines, which keeps comments, and then put each field right."""
    base, ours, theirs = heads
    if ours in (base, theirs) or theirs == base:
        return merge_texts(base, ours, theirs)
    if any(front.problem for front in fronts):
        return MergedText(ours, theirs)
    by_lines = _merge_lines(heads)
    old, own, other = (front.fields for front in fronts)
    wanted = _merge_fields(old, own, other, True), _merge_fields(old, own, other, False)
    try:
        merged = [
            _with_fields(head if _is_sound(head) else theirs, fields)
            for head, fields in zip(by_lines, wanted, strict=True)
        ]
    except InvalidError:
        return MergedText(ours, theirs)
    # Two additions in one place differ by lines, though not in their fields.
    is_alike = _is_same(*wanted) and _comments(merged[0]) <= _comments(merged[1])
    return MergedText(merged[1] if is_alike else merged[0], merged[1])


def _comments(head: str) -> set[str]:
    return set(re.findall(r"(?<!\S)#.*", head))


def _is_sound(head: str) -> bool:
    front, keys = read_front_matter(head), _TOP_KEY.findall(head)
    return not front.problem and front.body_start == len(head) and len(keys) == len(set(keys))


def _with_fields(head: str, fields: dict[str, Value]) -> str:
    for name in [*fields, *read_front_matter(head).fields]:
        head = set_field(head, (name,), fields.get(name, Absent.ABSENT), "the merged page")
    return head


def _merge_fields(
    base: dict[str, Value], ours: dict[str, Value], theirs: dict[str, Value], favours_ours: bool
) -> dict[str, Value]:
    merged: dict[str, Value] = {}
    for name in theirs | ours:
        old, own, other = (side.get(name, Absent.ABSENT) for side in (base, ours, theirs))
        value = _merge_value(old, own, other, favours_ours)
        if value is not Absent.ABSENT:
            merged[name] = value
    return merged


def _merge_value(base: Field, ours: Field, theirs: Field, favours_ours: bool) -> Field:
    """Merge one field. A list takes both sides' additions and removals."""
    if _is_same(ours, base) or _is_same(ours, theirs):
        return theirs
    if _is_same(theirs, base):
        return ours
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return _merge_fields(base if isinstance(base, dict) else {}, ours, theirs, favours_ours)
    if isinstance(ours, list) and isinstance(theirs, list):
        old = base if isinstance(base, list) else []
        is_contested = any(
            element not in ours and element not in theirs for element in old
        ) and all(
            any(element not in old and element not in other for element in side)
            for side, other in ((ours, theirs), (theirs, ours))
        )
        if not is_contested:  # as it is when each has put something else in one element's place
            kept = [element for element in theirs if element in ours or element not in old]
            return kept + [element for element in ours if element not in old + theirs]
    return ours if favours_ours else theirs


def _is_same(one: Field, other: Field) -> bool:
    if one is Absent.ABSENT or other is Absent.ABSENT:
        return one is other
    return repr(meaning(one)) == repr(meaning(other))
