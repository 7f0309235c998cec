"""Extract durable facts from what a person typed, by rules or with a language model.

`own_words` sets pasted text aside, `clauses` cuts up the rest, `cues` finds clauses worded as rules
or decisions, and `objections` rejects those that only look it. `rules` puts them together.
"""
