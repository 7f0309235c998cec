"""The one read path: find what answers a query, and fit it into a token budget.

`pipeline.py` runs the four stages, and is the place to start reading:

1. Query: `query` parses it, with `vocabulary`; `query_embedding` gives its vector.
2. Candidates: `ranking` retrieves and scores passages, with `fusion` and `turn_ranking`;
   `items` adds who said each, and checks its evidence; `reasons` explains a score.
3. Ranking: `past_failures` and `replaced` add what came later; then `repeats` and `reranking`.
4. Packing: `packing` fills the budget, and `labels` renders the text.

Hooks use the same candidates through `relevance`, `file_history` and `command_facts`, and record
what they gave in `injections`. The other modules each hold or serve one operation.
"""
