"""Rerank the first few items with a cross-encoder, or a remote reranking endpoint."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from kenning.embeddings.model_cache import importing_libraries
from kenning.model.errors import InvalidError, ModelError
from kenning.recall.items import Item
from kenning.recall.reasons import Reason
from kenning.workspace.vector_access import model_cache
from kenning.workspace.workspace import Workspace

#: The model's share. Only the first stage knows who spoke when, and what stands around a passage.
SHARE = 0.3


def reranked(workspace: Workspace, query: str, ranking: Iterable[Item]) -> Iterator[Item]:
    """Reorder the first items. If the model fails, keep their order and add a warning."""
    ranking = iter(ranking)
    first = list(islice(ranking, workspace.settings.rerank.depth))
    try:
        fits = _judge(workspace)(query, [_text(item) for item in first]) if first else []
    except (ModelError, InvalidError) as error:
        workspace.warnings.append(
            f"not reranked, since {error.message}. {error.hint or ''}".strip()
        )
        fits = []
    if len(set(fits)) < 2:
        yield from first
        yield from ranking
        return
    worst, best = min(fits), max(fits)
    blended = [
        _blended(item, first[0].score * (fit - worst) / (best - worst))
        for item, fit in zip(first, fits, strict=True)
    ]
    outdated = [item for item in blended if item.replaced_by]
    for position, item in enumerate(blended):  # a fact stays ahead of what it has replaced
        scores = [old.score for old in outdated if old.replaced_by == item.id]
        blended[position] = item._replace(score=max([item.score, *scores]))
    yield from sorted(blended, key=lambda item: -item.score)
    yield from (_blended(item, 0.0) for item in ranking)


def _judge(workspace: Workspace) -> Callable[[str, Sequence[str]], list[float]]:
    settings = workspace.settings.rerank
    if settings.base_url:
        from kenning.recall.rerank_endpoint import remote_fits

        return partial(remote_fits, settings)
    with importing_libraries():
        from kenning.embeddings.inference import fits, load

    return partial(fits, load(model_cache(), model_cache().card(settings.model, "reranking")))


def _text(item: Item) -> str:
    if item.type == "fact":
        return item.text
    is_turn = item.type == "source" and item.citations[0].turn_id is not None
    return f"{item.author}: {item.text}" if is_turn else f"{item.title}\n{item.text}"


def _blended(item: Item, fit: float) -> Item:
    score = (1 - SHARE) * item.score + SHARE * fit
    if item.reasons is not None and item.score:
        reason = Reason("the reranker's opinion", "multiplies", round(score / item.score, 4))
        item = item._replace(reasons=[*item.reasons, reason])
    return item._replace(score=round(score, 4))
