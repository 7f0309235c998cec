"""Finding what lasts in what a person typed, by rules and with no model.

`prose` sets pasted text aside, `clauses` cuts up the rest, `cues` says which clauses are worded to
last, and `objections` turns down those that only look it. `rules` puts them together.
"""
