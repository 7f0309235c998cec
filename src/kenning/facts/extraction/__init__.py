"""Extract lasting facts from what a person typed, with a small classifier or a language model.

`own_words` sets pasted text aside, `clauses` cuts up the rest, and `candidates` gives each sentence
its context. The `classifier` scores them by their `features`, and `extractor` words the best as
findings. `objections` holds the checks that apply to any extractor's quote.
"""
