"""Finding facts without a language model.

Each project's real turns are read by a classifier that was trained without that project, and
without the model-written turns that imitate it. Two passes of a model graded every sentence
(`benchmarks/labelled_turns.py`): lasting statements are rules, preferences and facts that the code
doesn't show, and decisions are settled choices. A proposal is kept if either pass gave it one of
those grades. It is flipped if it quotes part of a graded sentence and loses a negation or a
condition. The last row is model-written, and wasn't trained on.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from labelled_turns import LabelledTurn, conversations_in, plain_turns, real_turns
from measuring import Inputs
from reporting import table

from kenning.facts.extraction.classifier import Classifier
from kenning.facts.extraction.extractor import extract

#: A statement that loses one of these says something else than the person did.
PIVOTS = re.compile(
    r"\b(?:no(?= \w)|not|never|nver|\w+n'?t(?<=n't)|dont|stop|avoid|hate|without|unless|except|only"
    r"|if|when|whenever|before|after|instead|rather)\b",
    re.IGNORECASE,
)


def tally_of(turns: Iterable[LabelledTurn], classifier: Classifier | None = None) -> Counter[str]:
    tally: Counter[str] = Counter()
    for labelled in turns:
        text, ranges = labelled.turn.text, []
        tally["turns"] += 1
        for _, finding in extract([labelled.turn], labelled.previous, classifier).findings:
            start = text.index(finding.quote)
            ranges.append((start, start + len(finding.quote)))
            label = labelled.label_of(*ranges[-1])
            tally["proposals"] += 1
            tally["kept"] += label.grade >= 1.5
            pivots = PIVOTS.findall(text[label.start : label.end])
            tally["flipped"] += not set(pivots) <= set(PIVOTS.findall(finding.statement))
        for label in labelled.labels:
            alone = labelled._replace(labels=[label])
            is_found = any(alone.label_of(*quoted).grade for quoted in ranges)
            if label.grade > 2:
                tally.update(lasting=1, found=is_found)
            elif label.grade == 2:
                tally.update(decisions=1, decisions_found=is_found)
    return tally


def row(name: str, tally: Counter[str]) -> list[object]:
    def share(part: str, whole: str) -> str:
        return f"{tally[part] / tally[whole]:.0%} of {tally[whole]}" if tally[whole] else ""

    found = [share("found", "lasting"), share("decisions_found", "decisions")]
    return [name, f"{tally['turns']:,}", *found, share("kept", "proposals"), tally["flipped"]]


def figures(inputs: Inputs) -> Iterator[str]:
    from train_extractor import project_examples, train, written_examples

    projects = conversations_in(inputs.sets)
    examples = {name: project_examples(name, projects[name]) for name in projects}
    tallies = {}
    for name, conversations in projects.items():
        others = [example for other in projects if other != name for example in examples[other]]
        classifier = Classifier(train(others, written_examples(unseen=name)))
        tallies[name] = tally_of(real_turns(name, conversations), classifier)
    tallies["All four"] = sum(tallies.values(), Counter())
    tallies["Plainly worded"] = tally_of(plain_turns(held_out=True))
    header = ["Project", "Turns", "Lasting found", "Decisions found", "Proposals kept", "Flipped"]
    yield table(header, (row(name, tally) for name, tally in tallies.items()))
