"""The one read path: find what answers a query, and fit it into a token budget.

`pipeline.py` runs the five stages, and is the place to start reading:

1. Query: `query` parses it, with `vocabulary`; `query_embedding` gives its vector.
2. Candidates: `ranking` retrieves and scores passages, with `fusion` and `turn_ranking`;
   `items` adds who said each, and checks its evidence; `reasons` explains a score.
3. Ranking: `past_failures` and `replaced` add what came later; then `repeats` and `reranking`.
4. Episodes: `best_episode` completes the best match, with `episodes`, `episode_items` and
   `later_work`.
5. Packing: `packing` fills the budget, and `labels` renders the text.

Hooks use the same candidates. `occasions` and `relevance` decide whether a prompt gets anything,
and `brief` chooses what. Around tools they use `file_decisions`, `file_history` and
`command_facts`. They record what they gave in `injections`. The other modules each hold or serve
one operation.
"""
