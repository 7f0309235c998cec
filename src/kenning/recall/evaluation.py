"""`eval`: score recall against questions with known evidence, or against mem's rubric files."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

from kenning.mirrors.files import read_file
from kenning.model.entities import Citation, Fact
from kenning.model.errors import InvalidError
from kenning.model.limits import check_paging
from kenning.operation import Path, operation
from kenning.recall.items import Item
from kenning.recall.pipeline import Recaller
from kenning.text.encoding import decode, split_lines, storable
from kenning.workspace.searching import Opened, searching
from kenning.workspace.workspace import Workspace

_FIRST_FILES = 5
_ITEMS_TO_FIND_THEM = 100


class Case(NamedTuple):
    """A question of a rubric, with the facts and the words that its answer must hold."""

    id: str
    question: str
    category: str | None
    expected_fact_ids: list[str]
    must_include: list[str]
    must_not_include: list[str]


class RubricVerdict(NamedTuple):
    id: str
    passed: bool
    category: str | None = None
    #: The share of its expected facts that were found, if it expects any.
    recall: float | None = None
    first_expected_rank: int | None = None
    missing_fact_ids: list[str] | None = None
    missing_text: list[str] | None = None
    unwanted_text: list[str] | None = None


class Score(NamedTuple):
    cases: int
    passed: int


class Graded(NamedTuple):
    questions: int
    k: int
    passed: int
    #: These two are means over the cases that expect facts.
    recall_at_k: float | None
    mrr: float | None
    categories: dict[str, Score]
    cases: list[RubricVerdict]


def read_rubric(text: str, name: str) -> list[Case] | None:
    """Parse a rubric, or return None if the text is not one JSON object with `cases`."""
    try:
        rubric = json.loads(text)
    except json.JSONDecodeError as error:
        if text.lstrip().removeprefix("{").lstrip().startswith('"cases"'):
            raise _invalid(f"{name}, line {error.lineno}, is not JSON: {error.msg}") from None
        return None
    except (ValueError, RecursionError):
        return None
    if not isinstance(rubric, dict) or "cases" not in rubric:
        return None
    if not isinstance(rubric["cases"], list) or not rubric["cases"]:
        raise _invalid(f"{name} holds no list of cases")
    return [_case(entry, number, name) for number, entry in enumerate(rubric["cases"], start=1)]


def _case(entry: Any, number: int, name: str) -> Case:
    question = entry.get("question") if isinstance(entry, dict) else None
    if not isinstance(question, str) or not question.strip():
        raise _invalid(f"{name}, case {number}, has no question")

    def texts(field: str) -> list[str]:
        values = entry.get(field) or []
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise _invalid(f"{name}, case {number}: {field} must be a list of texts")
        return list(dict.fromkeys(map(storable, values)))

    category = entry.get("category")
    return Case(
        storable(str(entry.get("id", number))),
        storable(question),
        None if category is None else storable(str(category)),
        texts("expected_fact_ids"),
        texts("must_include"),
        texts("must_not_include"),
    )


def _invalid(problem: str) -> InvalidError:
    example = '{"cases": [{"id": "t1", "question": "...", "must_include": ["..."]}]}'
    return InvalidError("invalid_input", problem, hint=f"Write {example}.")


def judge(case: Case, hits: Sequence[Item]) -> RubricVerdict:
    ranks = {hit.id: rank for rank, hit in enumerate(hits, start=1) if hit.type == "fact"}
    found = [ranks[id] for id in case.expected_fact_ids if id in ranks]
    text = "\n".join(hit.text for hit in hits).casefold()
    missing_ids = [id for id in case.expected_fact_ids if id not in ranks]
    missing = [words for words in case.must_include if words.casefold() not in text]
    unwanted = [words for words in case.must_not_include if words.casefold() in text]
    return RubricVerdict(
        id=case.id,
        passed=not (missing_ids or missing or unwanted),
        category=case.category,
        recall=len(found) / len(case.expected_fact_ids) if case.expected_fact_ids else None,
        first_expected_rank=min(found, default=None),
        missing_fact_ids=missing_ids or None,
        missing_text=missing or None,
        unwanted_text=unwanted or None,
    )


def grade(verdicts: list[RubricVerdict], k: int) -> Graded:
    recalls = [verdict.recall for verdict in verdicts if verdict.recall is not None]
    ranks = [verdict.first_expected_rank for verdict in verdicts if verdict.recall is not None]
    categories: dict[str, Score] = {}
    for verdict in verdicts:
        if verdict.category is not None:
            cases, passed = categories.get(verdict.category, (0, 0))
            categories[verdict.category] = Score(cases + 1, passed + verdict.passed)
    return Graded(
        questions=len(verdicts),
        k=k,
        passed=sum(verdict.passed for verdict in verdicts),
        recall_at_k=round(fmean(recalls), 4) if recalls else None,
        mrr=round(fmean(1 / rank if rank else 0 for rank in ranks), 4) if ranks else None,
        categories=categories,
        cases=verdicts,
    )


class ExpectedEvidence(NamedTuple):
    file: str
    turn: str | None = None
    lines: tuple[int, int] | None = None

    def is_in(self, path: str) -> bool:
        return f"/{path}".endswith("/" + self.file.removeprefix("./").lstrip("/"))

    def is_at(self, citation: Citation) -> bool:
        first, last = self.lines or citation.lines
        overlaps = first <= citation.lines[1] and citation.lines[0] <= last
        return self.is_in(citation.path) and self.turn in (None, citation.turn_id) and overlaps


class Miss(NamedTuple):
    question: str
    evidence: list[ExpectedEvidence]


class Evaluation(NamedTuple):
    questions: int
    k: int
    #: The mean share of a question's evidence that is in the first k items.
    recall_at_k: float
    #: The mean of 1 / the rank of the first item that is evidence, within the first k.
    mrr: float
    #: The share of questions with evidence in one of the first five files or conversations.
    file_hit_at_5: float
    misses: list[Miss] | None = None


class _Outcome(NamedTuple):
    share: float
    reciprocal_rank: float
    has_file: bool
    miss: Miss


@operation("eval", "batched", is_located=False, effect="reads")
def evaluate(
    workspace: Workspace,
    questions: Path,
    *,
    k: int = 10,
    misses: bool = False,
    words_only: bool = False,
    rerank: bool = False,
) -> Evaluation | Graded:
    """Score recall against a file of questions, or one of mem's rubrics.

    Each line is `{"question": "...", "evidence": [{"file": "a.md"}]}`. A piece of evidence may
    add `"turn": ID` or `"lines": [FIRST, LAST]`. A rubric is one object, `{"cases": [...]}`.

    Args:
        questions: The JSON Lines file, or the rubric.
        k: How many items count.
        misses: Also list the evidence that wasn't found.
        words_only: Ask no model, even if the store has vectors.
        rerank: Rerank, as `recall --rerank` does.
    """
    check_paging(k)
    text = decode(read_file(workspace.path(questions), str(questions)), str(questions)).text
    recaller_of = partial(Recaller, workspace, words_only=words_only, rerank=rerank)
    if rubric := read_rubric(text, str(questions)):
        return _graded(workspace, recaller_of, rubric, k)
    cases = list(_cases(text, str(questions)))
    if not cases:
        raise InvalidError("invalid_input", f"{questions} holds no questions")

    def score(opened: list[Opened]) -> Iterator[_Outcome]:
        recaller = recaller_of(opened)
        for done, (query, evidence) in enumerate(cases):
            workspace.caller.progress(done, len(cases), query)
            yield _score(recaller.ranking(query), query, evidence, k)

    outcomes = searching([workspace], lambda opened: list(score(opened)))
    missed = [outcome.miss for outcome in outcomes if outcome.miss.evidence]
    return Evaluation(
        questions=len(cases),
        k=k,
        recall_at_k=round(fmean(outcome.share for outcome in outcomes), 4),
        mrr=round(fmean(outcome.reciprocal_rank for outcome in outcomes), 4),
        file_hit_at_5=round(fmean(outcome.has_file for outcome in outcomes), 4),
        misses=missed if misses else None,
    )


def _graded(
    workspace: Workspace,
    recaller_of: Callable[[list[Opened]], Recaller],
    cases: Sequence[Case],
    k: int,
) -> Graded:
    """Run a rubric against the stores that `recall` reads, as it may expect personal facts."""

    def verdicts(opened: list[Opened]) -> Iterator[RubricVerdict]:
        recaller = recaller_of(opened)
        for done, case in enumerate(cases):
            workspace.caller.progress(done, len(cases), case.question)
            yield judge(case, list(islice(recaller.ranking(case.question), k)))

    stores = workspace.stores(both_by_default=True)
    expected = dict.fromkeys(id for case in cases for id in case.expected_fact_ids)
    if unknown := [id for id in expected if not any(store.view.get(Fact, id) for store in stores)]:
        workspace.warnings.append(
            f"{len(unknown)} expected fact(s) are in no store, such as {unknown[0]}:"
            " a rubric needs the ids that `kenning fact list` gives"
        )
    return grade(searching(stores, lambda opened: list(verdicts(opened))), k)


def _score(
    ranking: Iterator[Item], query: str, evidence: Sequence[ExpectedEvidence], k: int
) -> _Outcome:
    ranks: dict[ExpectedEvidence, int] = {}
    files: dict[str, None] = {}
    for rank, item in enumerate(islice(ranking, max(k, _ITEMS_TO_FIND_THEM)), start=1):
        files |= dict.fromkeys(citation.path for citation in item.citations)
        for piece in evidence:
            if rank <= k and any(map(piece.is_at, item.citations)):
                ranks.setdefault(piece, rank)
        if rank >= k and len(files) >= _FIRST_FILES:
            break
    first_files = list(files)[:_FIRST_FILES]
    return _Outcome(
        share=len(ranks) / len(evidence),
        reciprocal_rank=1 / min(ranks.values()) if ranks else 0,
        has_file=any(piece.is_in(path) for piece in evidence for path in first_files),
        miss=Miss(query, [piece for piece in evidence if piece not in ranks]),
    )


def _cases(text: str, name: str) -> Iterator[tuple[str, list[ExpectedEvidence]]]:
    for number, line in enumerate(split_lines(text), start=1):
        if not line.strip():
            continue
        try:
            case = json.loads(line)
            evidence = list(dict.fromkeys(map(_evidence, case["evidence"])))
            question = storable(case["question"])
            if not evidence:
                raise ValueError("no evidence")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InvalidError(
                "invalid_input",
                f"{name}, line {number}, is not a question with evidence",
                hint='Write {"question": "...", "evidence": [{"file": "a.md"}]}.',
            ) from error
        yield question, evidence


def _evidence(entry: dict[str, object]) -> ExpectedEvidence:
    turn, lines = entry.get("turn"), entry.get("lines")
    if lines is not None and not isinstance(lines, list):
        raise ValueError("lines is not a list")
    span = (int(lines[0]), int(lines[1])) if lines else None
    return ExpectedEvidence(str(entry["file"]), None if turn is None else str(turn), span)
