"""Ask a `/rerank` endpoint, as Cohere, Jina, Voyage, vLLM and llama.cpp have."""

from collections.abc import Sequence

import httpx

from kenning.llm.endpoints import EndpointAddress, address_at, failure_of
from kenning.model.errors import ModelError
from kenning.model.settings_schema import RerankSettings
from kenning.text.printable import one_line
from kenning.text.secrets import mask_secrets

KEY_VARIABLE = "KENNING_RERANK_API_KEY"

_LONGEST_REASON = 200
#: Scores are subtracted from each other, which mustn't overflow.
_LARGEST_SCORE = 1e100


def remote_fits(settings: RerankSettings, query: str, passages: Sequence[str]) -> list[float]:
    """Score passages at the endpoint. No retry: someone is waiting, and has a fair order."""
    address = address_at(settings.base_url or "", "/rerank", KEY_VARIABLE)
    request = {"query": mask_secrets(query), "documents": list(map(mask_secrets, passages))}
    try:
        response = httpx.post(
            address.url,
            json=request | ({"model": settings.model} if settings.model else {}),
            headers={"Authorization": f"Bearer {address.key}"} if address.key else {},
            timeout=settings.timeout_seconds,
            trust_env=not address.is_loopback,
        )
    except httpx.HTTPError as error:
        is_slow = isinstance(error, httpx.ReadTimeout)
        raise ModelError(
            "model_unavailable",
            f"{address} didn't answer ({type(error).__name__})",
            hint="Raise rerank.timeout_seconds, or lower rerank.depth." if is_slow else None,
        ) from error
    if not response.is_success:
        raise _refusal(address, response)
    try:
        reply = response.json()
        results = reply["results"] if "results" in reply else reply["data"]
        by_index = {result["index"]: float(result["relevance_score"]) for result in results}
        fits = [by_index[index] for index in range(len(passages))]
        if not all(abs(fit) < _LARGEST_SCORE for fit in fits):
            raise ValueError(fits)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ModelError(
            "model_reply_unreadable", f"{address} didn't give a score for each passage"
        ) from error
    return fits


def _refusal(address: EndpointAddress, response: httpx.Response) -> ModelError:
    said = failure_of(response).message
    reason = one_line(said.replace(address.key, "[key]") if address.key else said, _LONGEST_REASON)
    return ModelError(
        "model_request_refused",
        f"{address} answered with status {response.status_code}: {reason}".rstrip(":. "),
        hint=f"Check {KEY_VARIABLE}." if response.status_code in (401, 403) else None,
    )
