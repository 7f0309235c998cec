"""Find cited lines in another version of their file, or in another file."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from kenning.model.citation import TextKind
from kenning.sources.line_tracking import (
    Lines,
    find_edited,
    find_unchanged,
    likeliest,
    likeness,
    occurrences,
    replacement,
    shared_context,
    words_of,
)
from kenning.sources.tracking.homes import (
    ASIDES,
    NAMING_FIELD,
    Home,
    Homes,
    indentation,
    is_in_record,
    is_within,
)
from kenning.sources.tracking.languages import has_braces, language_of
from kenning.sources.tracking.outline import Definition, Outline, SyntaxToken, outline_of

#: Text with fewer different words than this may well stand in two places by chance.
_DISTINCTIVE_WORDS = 7
#: This many tokens around a match show that it is in the same place.
_TELLING_TOKENS = 4
_LEAST_LIKENESS = 0.55
_PYTHON_HEAD = re.compile(r"(\s*)(?:async +)?(?:def|class) +(\w+)")


class FileVersion:
    """A file's lines, which are parsed when they are first needed."""

    def __init__(self, path: str, lines: list[str]) -> None:
        self.path = path
        self.lines = lines

    @cached_property
    def outline(self) -> Outline | None:
        """None if the file has no grammar, or doesn't parse."""
        outline = outline_of(self.lines, language_of(self.path))
        return None if outline is None or outline.has_error else outline

    @cached_property
    def homes(self) -> list[Home]:
        """What each line belongs to, going by headings and indentation."""
        lines = _indented_by_braces(self).lines if has_braces(self.path) else self.lines
        return Homes(self.path, lines).all

    @cached_property
    def steps(self) -> set[str]:
        """Every heading and enclosing line that something belongs to."""
        return set(chain.from_iterable(self.homes))

    def home_at(self, lines: Lines, *, is_parsed: bool) -> Home:
        """What some lines belong to. `is_parsed` asks the syntax tree, which layout can't sway."""
        if is_parsed and self.outline:
            return self._nestings.get(lines[0], ())
        filled = (at for at in range(lines[0] - 1, lines[1]) if self.lines[at].strip())
        return self.homes[next(filled, lines[0] - 1)]

    @cached_property
    def _nestings(self) -> dict[int, Home]:
        tokens = self.outline.tokens if self.outline else []
        return {token.line: token.nesting for token in reversed(tokens)}


class LineMatch(NamedTuple):
    lines: Lines
    #: They say what the cited lines said, in whatever layout.
    is_same: bool
    #: They are, or are in, a definition with the same full name.
    is_namesake: bool = False


class CitedText:
    """Some lines of a stored file, ready to be looked for."""

    def __init__(self, old: FileVersion, lines: Lines, kind: TextKind = "citation") -> None:
        self.old = old
        self.kind = kind
        self.lines = lines
        self.text = old.lines[lines[0] - 1 : lines[1]]
        self.is_distinctive = len(words_of(self.text)) >= _DISTINCTIVE_WORDS

    @cached_property
    def span(self) -> "_Span | None":
        outline = self.old.outline if self.kind == "citation" else None
        if outline is None:
            return None
        return _Span.of(outline, self.lines) or _Span.of(
            _comments_of(outline), self.lines, is_comment=True
        )

    @property
    def subject(self) -> Definition | None:
        """The one definition that is cited, or else the one that the lines are in."""
        return self.span.subject if self.span else None

    @cached_property
    def is_whole_file(self) -> bool:
        """Whether all of a file is cited. If that is one definition, the definition is meant."""
        is_all = self.kind == "citation" and _filled(self.old.lines) == _filled(self.text)
        return is_all and not (self.span and self.span.whole)

    def find_in(self, new: FileVersion, *, is_same_file: bool) -> LineMatch | None:
        """Find the text as it was or, failing that, what it has become."""
        if not _filled(self.text):
            return None
        match = self._find_in(new, is_same_file)
        if match and match.is_same and is_same_file and (later := self._redefinition(new, match)):
            match = LineMatch(later, False, True)
        if self.is_whole_file and _filled(new.lines) and (match or is_same_file):
            found = new.lines[match.lines[0] - 1 : match.lines[1]] if match else []
            if not (match and match.is_same and _filled(found) == _filled(new.lines)):
                return LineMatch((1, len(new.lines)), False)
        return match

    def _redefinition(self, new: FileVersion, match: LineMatch) -> Lines | None:
        """Where a Python function or class that was in force is now replaced further down."""
        if language_of(new.path) != "python":
            return None
        known = _python_heads(self.old)
        if known.keys().isdisjoint(_python_heads(new) - known):  # so that nothing need be parsed
            return None
        subject, outline = self.subject, new.outline
        if not (self.span and subject and outline) or subject.is_value:
            return None
        namesakes = _named(outline, subject.name)
        if len(namesakes) < 2 or _named(self.span.outline, subject.name) != [subject]:
            return None
        first, last = namesakes[0], namesakes[-1]
        # A decorator, as on a setter, or a condition may leave the first in use. So may a function.
        homes = {(one.owner, outline.tokens[one.start].nesting) for one in (first, last)}
        is_local = last.owner is not None and "class" not in outline.definitions[last.owner].kind
        if is_local or len(homes) > 1 or last.lines[0] != last.name_line:
            return None
        is_other = _texts(outline, last) != _texts(self.span.outline, subject)
        return last.lines if is_other and match.lines[1] < last.lines[0] else None

    def homes(self, new: FileVersion, found: Lines) -> tuple[Home, Home]:
        """What the cited lines belonged to, and what some lines of another version belong to."""
        if not self._has_home:
            return (), ()
        is_parsed = self.is_parsed(new)
        return (
            self.old.home_at(self.lines, is_parsed=is_parsed),
            new.home_at(found, is_parsed=is_parsed),
        )

    @property
    def _has_home(self) -> bool:
        """Nothing is known of what stood around a quote, and a long passage speaks for itself."""
        if self.kind == "passage":
            return not self.is_distinctive
        return self.kind == "citation" and not self.is_whole_file

    def is_parsed(self, new: FileVersion) -> bool:
        """Whether both versions are compared as syntax trees."""
        return bool(self.span and new.outline) and language_of(new.path) != "prose"

    def _is_at_home(self, new: FileVersion, found: Lines) -> bool:
        before, after = self.homes(new, found)
        if before == after or language_of(new.path) != "prose":
            return before == after
        if (set(before) ^ set(after)).intersection(ASIDES):
            return False
        if not before:  # headings may be put over the text, but it may not go under an old one
            return self.text[0].startswith("#") or self.old.steps.isdisjoint(after)
        # A section may get another title above it, but not leave one that still stands.
        is_own_heading = self.text[0].startswith("#")
        is_in_section = is_own_heading or before[-1:] == after[-1:]
        return is_in_section and new.steps.isdisjoint(set(before) - set(after))

    def _find_in(self, new: FileVersion, is_same_file: bool) -> LineMatch | None:
        if is_same_file and self._is_untouched(new):
            return LineMatch(self.lines, True, True)
        if self.span is None or new.outline is None:
            found = self._same_lines(new, is_same_file) or self._reindented(new, is_same_file)
            if found:
                return LineMatch(found, True)
            return self._edited(new, is_same_file)
        outline = _comments_of(new.outline) if self.span.is_comment else new.outline
        return self._same_tokens(self.span, new, outline, is_same_file) or self._edited(
            new, is_same_file
        )

    def _is_untouched(self, new: FileVersion) -> bool:
        """Whether all is the same up to the next line of code, so that nothing need be parsed."""
        following = enumerate(self.old.lines[self.lines[1] :], self.lines[1] + 1)
        end = next((number for number, line in following if line.lstrip()[:1].isalpha()), None)
        return new.lines[:end] == self.old.lines[:end]

    def _same_lines(self, new: FileVersion, is_same_file: bool) -> Lines | None:
        old = self.old.lines
        found = find_unchanged(old, self.lines, new.lines)
        if self._has_home and not (found and self._is_at_home(new, found)):
            found = self._same_lines_at_home(new)
        if found is None or not (is_same_file or self.is_distinctive):
            return None
        if self.kind == "quote":  # nothing is known of what stood around it
            return found
        if _goes_on(new.lines, found) and not _goes_on(old, self.lines):
            return None
        start, first = self.lines[0] - 1, found[0] - 1
        above, below = shared_context(old, start, new.lines, first, len(self.text))
        if not is_same_file or (above and below):
            return found
        return None if self._was_edited_in_place(new, found) else found

    def _same_lines_at_home(self, new: FileVersion) -> Lines | None:
        length = len(self.text)
        twins, matches = (
            [
                start
                for start in occurrences(self.text, version.lines)
                if self._is_at_home(version, (start + 1, start + length))
            ]
            for version in (self.old, new)
        )
        best = likeliest(self.old.lines, self.lines[0] - 1, length, twins, new.lines, matches)
        return None if best is None else (best + 1, best + length)

    def _reindented(self, new: FileVersion, is_same_file: bool) -> Lines | None:
        """Find unparsed lines that differ only in indentation, where braces make the blocks."""
        has_long_string = any('"""' in line or "<<" in line for line in self.text)
        if self.kind != "citation" or has_long_string or not has_braces(self.old.path):
            return None
        cited = CitedText(_indented_by_braces(self.old), self.lines)
        return cited._same_lines(_indented_by_braces(new), is_same_file)

    def _same_tokens(
        self, span: "_Span", new: FileVersion, outline: Outline, is_same_file: bool
    ) -> LineMatch | None:
        places = span.places_in(outline)
        twins = span.places_in(span.outline)
        if language_of(new.path) == "prose":  # its words don't know their headings
            places = [at for at in places if self._is_at_home(new, _line_of(outline, at))]
            twins = [at for at in twins if self._is_at_home(self.old, _line_of(span.outline, at))]
        name = span.name_at(span.outline, span.start)
        matches = [place for place in places if span.name_at(outline, place) == name]
        is_namesake = bool(matches and name)
        if matches:
            twins = [twin for twin in twins if span.name_at(span.outline, twin) == name]
        else:
            held = {span.name_at(span.outline, twin) for twin in twins}
            matches = [place for place in places if span.name_at(outline, place) not in held]
            twins = [span.start]
        old_keys, new_keys = _keys(span.outline.tokens), _keys(outline.tokens)
        length = span.end - span.start
        best = likeliest(old_keys, span.start, length, twins, new_keys, matches)
        if best is None or not span.keeps_comments(outline, best):
            return None
        found = self._lines_at(span, new, outline, best)
        namesakes = _named(outline, name)
        is_only = len(namesakes) == 1 == len(_named(span.outline, name))
        is_only |= len(matches) == 1 == len(twins) and is_in_record(outline.tokens[best].nesting)
        if span.whole and is_namesake and is_only:
            return LineMatch(found, True, True)

        # Nothing names the text alone, so what is around it must show that it is the same text.
        above, below = shared_context(old_keys, span.start, new_keys, best, length)
        is_anchored = max(above, below) >= _TELLING_TOKENS
        if name and not is_namesake:
            is_value = span.subject is not None and span.subject.is_value
            if is_value or (namesakes and (span.whole or not self.is_distinctive)):
                return None
            if not self.is_distinctive and not (is_anchored and is_same_file):
                return None
            if span.whole:  # it has another full name, and what was said of it may give the old
                return LineMatch(found, False)
            if namesakes and (edited := self._edited(new, is_same_file)) and edited.is_namesake:
                return None
        elif not self.is_distinctive and span.whole:
            if span.whole.is_value and not is_anchored:
                return None
        elif not self.is_distinctive:
            is_nested = not span.is_comment and (name or span.outline.tokens[span.start].nesting)
            if not (is_same_file or is_namesake) or (is_nested and not (above or below)):
                return None
        is_in_place = min(above, below) >= _TELLING_TOKENS
        if is_same_file and not is_in_place and self._was_edited_in_place(new, found):
            return None
        return LineMatch(found, True, is_namesake)

    def _was_edited_in_place(self, new: FileVersion, found: Lines) -> bool:
        """Whether an edited form has taken the text's place, so that `found` is only a copy."""
        place = replacement(self.old.lines, self.lines, new.lines)
        return place is not None and (place[1] < found[0] or found[1] < place[0])

    def _lines_at(self, span: "_Span", new: FileVersion, outline: Outline, place: int) -> Lines:
        """The lines that answer to the cited ones, given where the span's tokens now start."""
        first = outline.tokens[place + span.cited[0] - span.start]
        shift = first.line - span.outline.tokens[span.cited[0]].line
        start, end = self.lines[0] + shift, self.lines[1] + shift
        if start > 0 and new.lines[start - 1 : end] == self.text:
            return start, end
        after = place + span.cited[1] - span.start
        numbers = [first.line, outline.tokens[after - 1].last_line]
        if before := len(span.comments_at(span.start)):
            numbers.append(outline.comments[place][-before].line)
        if behind := len(span.comments_at(span.end)):
            numbers.append(outline.comments[place + span.end - span.start][behind - 1].line)
        return min(numbers), max(numbers)

    def _edited(self, new: FileVersion, is_same_file: bool) -> LineMatch | None:
        subject, outline = self.subject, new.outline if self.span else None
        if subject and outline and self.span:
            namesakes = self._namesakes(subject, outline, new)
            for namesake in namesakes:
                if self.span.whole:
                    return LineMatch(namesake.lines, False, True)
                if found := self._edited_within(subject.lines, new, namesake.lines):
                    return LineMatch(found, False, True)
            if _named(outline, subject.name):
                return None
        if not is_same_file and (subject or not self.is_distinctive):
            return None
        found = self._edited_within((1, len(self.old.lines)), new, (1, len(new.lines)))
        if found and outline and subject and self.span:
            # It may have been renamed, but it hasn't become a definition that was there already.
            known = {definition.name for definition in self.span.outline.definitions}
            before = self.old.lines[subject.lines[0] - 1 : subject.lines[1]]
            heirs = [
                (likeness(before, new.lines[heir.lines[0] - 1 : heir.lines[1]]), heir.lines)
                for heir in outline.definitions
                if heir.kind == subject.kind and heir.name not in known
                if heir.lines[0] <= found[1] and found[0] <= heir.lines[1]
            ]
            if heirs and max(heirs)[0] >= _LEAST_LIKENESS:
                found = max(heirs)[1] if self.span.whole else found
            elif not subject.is_value and (self.span.whole or not self.is_distinctive):
                return None
        return LineMatch(found, False) if found else None

    def _namesakes(
        self, subject: Definition, outline: Outline, new: FileVersion
    ) -> list[Definition]:
        """The definitions with the subject's name, likeliest first, less its unchanged siblings."""
        assert self.span
        siblings = [d for d in _named(self.span.outline, subject.name) if d != subject]
        own = _texts(self.span.outline, subject)
        others = [text for d in siblings if (text := _texts(self.span.outline, d)) != own]
        found = [d for d in _named(outline, subject.name) if _texts(outline, d) not in others]
        if at_home := [d for d in _named(outline, subject.name) if self._is_record_of(new, d)]:
            return at_home
        if siblings and self.span.whole:  # one that reads the same is a sibling, or it would match
            found = [d for d in found if _texts(outline, d) != own]
            if place := replacement(self.old.lines, self.lines, new.lines):
                here = [d for d in found if d.lines[0] <= place[1] and place[0] <= d.lines[1]]
                found = here or found
        before = self.old.lines[subject.lines[0] - 1 : subject.lines[1]]
        found.sort(key=lambda d: -likeness(before, new.lines[d.lines[0] - 1 : d.lines[1]]))
        return found

    def _is_record_of(self, new: FileVersion, namesake: Definition) -> bool:
        """Whether a field is in the very record of a list that the cited one was in."""
        before, after = self.homes(new, namesake.lines)
        return before == after and is_in_record(before)

    def _edited_within(self, before: Lines, new: FileVersion, after: Lines) -> Lines | None:
        old_lines = self.old.lines[before[0] - 1 : max(before[1], self.lines[1])]
        new_lines = new.lines[after[0] - 1 : after[1]]
        if self.span and new.outline and not self.span.is_comment:  # a comment is no heir to code
            code = {token.line for token in new.outline.tokens}
            known = set(old_lines)
            numbered = enumerate(new_lines, after[0])
            new_lines = [line if at in code or line in known else "" for at, line in numbered]
        if not self.is_parsed(new):
            old_lines, new_lines = self._only_at_home(new) or (old_lines, new_lines)
        within = max(self.lines[0] - before[0], 0) + 1, self.lines[1] - before[0] + 1
        found = find_edited(old_lines, within, new_lines)
        return (found[0] + after[0] - 1, found[1] + after[0] - 1) if found else None

    def _only_at_home(self, new: FileVersion) -> tuple[list[str], list[str]] | None:
        """Both versions with all that is outside the text's home left blank, if that still stands.

        A record that is gone has no heir in another, however alike their fields are.
        """
        if not self._has_home:
            return None
        home = self.old.home_at(self.lines, is_parsed=False)
        old_lines, new_lines = (
            [
                line if is_within(own, home) else ""
                for line, own in zip(version.lines, version.homes, strict=True)
            ]
            for version in (self.old, new)
        )
        if old_lines[self.lines[0] - 1 : self.lines[1]] != self.text:
            return None
        is_named_here = any(map(NAMING_FIELD.match, self.text))
        is_standing = _filled(new_lines) or (is_in_record(home) and not is_named_here)
        return (old_lines, new_lines) if is_standing else None

    def resembles(self, new: FileVersion, lines: Lines) -> bool:
        return likeness(self.text, new.lines[lines[0] - 1 : lines[1]]) >= _LEAST_LIKENESS


class _Span(NamedTuple):
    """The tokens that must be found again: the cited ones, and the rest of a cited definition."""

    outline: Outline
    lines: Lines
    start: int
    end: int
    cited: tuple[int, int]
    #: The outermost definitions that lie within it.
    covered: list[Definition]
    is_comment: bool

    @classmethod
    def of(cls, outline: Outline, lines: Lines, *, is_comment: bool = False) -> "_Span | None":
        first = bisect_left(outline.tokens, lines[0], key=lambda token: token.line)
        last = bisect_right(outline.tokens, lines[1], key=lambda token: token.line)
        if first >= last:
            return None
        covered: list[Definition] = []
        for definition in [] if is_comment else outline.definitions:
            is_inside = lines[0] <= definition.name_line and first < definition.end <= last
            if is_inside and not (covered and definition.end <= covered[-1].end):
                covered.append(definition)
        start = min([first, *(definition.start for definition in covered)])
        return cls(outline, lines, start, last, (first, last), covered, is_comment)

    @property
    def whole(self) -> Definition | None:
        """The definition that the span is, if it is one. A separator may follow."""
        if len(self.covered) == 1 and self.covered[0].start == self.start:
            rest = self.outline.tokens[self.covered[0].end : self.end]
            return self.covered[0] if all(token.text in ",;" for token in rest) else None
        return None

    @property
    def subject(self) -> Definition | None:
        return self.whole or self._container(self.outline, self.start)

    def name_at(self, outline: Outline, place: int) -> tuple[str, ...]:
        """The full name of what the span would be, or be in, if it started at `place`."""
        found = self._definition_at(outline, place, self.whole) if self.whole else None
        found = found or self._container(outline, place)
        return found.name if found else ()

    def places_in(self, outline: Outline) -> list[int]:
        """Find each place where the same tokens stand, in a tree of the same shape."""
        own, tokens = self.outline.tokens, outline.tokens
        head = own[self.start]
        rest = _keys(own[self.start + 1 : self.end])
        if rest:
            starts: Iterable[int] = (at - 1 for at in occurrences(rest, _keys(tokens)) if at)
        else:
            starts = range(len(tokens))
        places = [
            place
            for place in starts
            if (tokens[place].text, tokens[place].nesting) == (head.text, head.nesting)
            and self._has_same_ends(outline, place)
            and all(self._definition_at(outline, place, covered) for covered in self.covered)
        ]
        return sorted({*places, self.start}) if outline is self.outline else places

    def keeps_comments(self, outline: Outline, place: int) -> bool:
        """Whether the cited comments still say the same. Others may have been added."""
        for position in self.outline.comments:
            if self.start <= position <= self.end and (words := self.comments_at(position)):
                today = _keys(outline.comments.get(position - self.start + place, []))
                if position in (self.start, self.end):
                    today = today[-len(words) :] if position == self.start else today[: len(words)]
                if today != words:
                    return False
        return True

    def comments_at(self, position: int) -> list[str]:
        words = self.outline.comments.get(position, [])
        return [word.text for word in words if self.lines[0] <= word.line <= self.lines[1]]

    def _has_same_ends(self, outline: Outline, place: int) -> bool:
        """Whether nothing new shares the first line or the last, as `* 60` after a number would."""
        own, tokens = self.outline.tokens, outline.tokens
        end = place + self.end - self.start
        before = own[self.start - 1].text if self.start else None
        if (
            place
            and tokens[place - 1].line == tokens[place].line
            and tokens[place - 1].text != before
        ):
            return False
        if end < len(tokens) and tokens[end].line == tokens[end - 1].line:
            is_separator = tokens[end].text == "," and not self.is_comment  # the list has grown
            return is_separator or (self.end < len(own) and own[self.end].key == tokens[end].key)
        return True

    def _definition_at(self, outline: Outline, place: int, old: Definition) -> Definition | None:
        """The definition that has just the extent of a covered one, and is nested as deeply."""
        start, end = old.start - self.start + place, old.end - self.start + place
        owner = outline.tokens[end - 1].owner
        while owner is not None:
            found = outline.definitions[owner]
            if (found.start, found.end, len(found.name)) == (start, end, len(old.name)):
                return found
            owner = found.owner
        return None

    def _container(self, outline: Outline, place: int) -> Definition | None:
        """The innermost definition that holds the whole span, and more."""
        end = place + self.end - self.start
        owner = outline.tokens[place].owner
        while owner is not None:
            found = outline.definitions[owner]
            if self.is_comment or (end <= found.end and (found.start, found.end) != (place, end)):
                return found
            owner = found.owner
        return None


def _comments_of(outline: Outline) -> Outline:
    words = [word for comment in outline.comments.values() for word in comment]
    return Outline(words, outline.definitions, {})


def _keys(tokens: Sequence[SyntaxToken]) -> list[str]:
    return [token.key for token in tokens]


def _texts(outline: Outline, definition: Definition) -> list[str]:
    return [token.text for token in outline.tokens[definition.start : definition.end]]


def _named(outline: Outline, name: tuple[str, ...]) -> list[Definition]:
    return [definition for definition in outline.definitions if definition.name == name]


def _python_heads(version: FileVersion) -> Counter[tuple[str, ...]]:
    """How often each name is given to a function or class, at each indentation."""
    return Counter(head.groups() for head in map(_PYTHON_HEAD.match, version.lines) if head)


def _indented_by_braces(version: FileVersion) -> FileVersion:
    """Indent each line by the number of braces that are open around it."""
    lines, depth = [], 0
    for line in map(str.strip, version.lines):
        lines.append(line.rjust(len(line) + depth - line.startswith("}")) if line else "")
        depth += line.count("{") - line.count("}")
    return FileVersion(version.path, lines)


def _filled(lines: list[str]) -> int:
    return sum(not line.isspace() for line in lines if line)


def _line_of(outline: Outline, place: int) -> Lines:
    return outline.tokens[place].line, outline.tokens[place].line


def _goes_on(lines: list[str], place: Lines) -> bool:
    """Whether some lines open a block, and the next line is still inside it."""
    block = [line for line in lines[place[0] - 1 : place[1]] if line.strip()]
    following = next((line for line in lines[place[1] :] if line.strip()), "")
    margin = indentation(block[0])
    return indentation(block[-1]) > margin and indentation(following) > margin
