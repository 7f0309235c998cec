"""Masking secrets.

The made-up cases are the model-written templates in `benchmarks/data/masking.tsv`, each filled with
20 random values. A secret counts as found if both its ends are gone, and a look-alike as kept if
nothing changes. The rules were tuned on one part, and the other was held out. The histories are
Claude Code and Codex transcripts of public projects, in `histories/` under `--sets`, and the files
are those projects' own, in `repositories/`. `benchmarks/masking.py FOLDER` lists each miss and
mask. Few masks are made in that text, so its figures say more about false masks than about misses.
"""

import random
import re
import string
import sys
import time
import uuid
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from measuring import MissingInputError
from reporting import duration, table

from kenning.mirrors.walk import walk
from kenning.model.conversation import read_turns
from kenning.model.errors import KenningError
from kenning.sources.reading import new_runs, transcript_in
from kenning.sources.transcripts import cleaning
from kenning.sources.transcripts.file import File
from kenning.sources.transcripts.runs import Reader
from kenning.text.encoding import decode
from kenning.text.secrets import (
    MASK,
    all_secrets,
    live_secrets,
    mask,
    mask_live_secrets,
    mask_secrets,
)

CASES = Path(__file__).parent / "data" / "masking.tsv"
FILLINGS = 20
ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "u": string.ascii_letters + string.digits + "-_",
    "c": string.ascii_uppercase + string.digits,
    "l": string.ascii_lowercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
}
WORDS = ("Heron", "maple", "Quartz", "otter", "Velvet", "tundra", "Marble", "falcon")


def filled(template, chance):
    """The text, and the last value in it. `«a32»` is 32 letters and digits, `«p»` a password."""
    values = []

    def fill(slot):
        if slot[1] == "p":
            first, second = chance.sample(WORDS, 2)
            joint = chance.choice(["", "!", "-", "_", "#"])
            chosen = f"{first}{joint}{second}{chance.randrange(10, 9999)}"
            generated = "".join(chance.choices(ALPHABETS["a"], k=13)) + str(chance.randrange(10))
            values.append(chance.choice([chosen, generated]))
        elif slot[1] == "i":
            values.append(str(uuid.UUID(int=chance.getrandbits(128))))
        else:
            values.append("".join(chance.choices(ALPHABETS[slot[1]], k=int(slot[2]))))
        return values[-1]

    text = re.sub(r"«(\w)(\d*)»", fill, template.replace("⏎", "\n"))
    return text, values[-1] if values else ""


def made_up(shows):
    chance, right, total = random.Random(0), Counter(), Counter()
    for row in CASES.read_text(encoding="utf-8").splitlines():
        part, kind, template = row.split("\t")
        for _ in range(FILLINGS):
            text, value = filled(template, chance)
            total[part, kind] += 1
            for masker in (mask_secrets, mask_live_secrets):
                shown = masker(text)
                is_gone = value[:8] not in shown and value[-8:] not in shown
                is_right = is_gone if kind == "secret" else shown == text
                right[part, kind, masker] += is_right
                if shows and not is_right:
                    print(f"wrong, {part}: {template!r} -> {shown!r}")
    for (part, kind), count in total.items():
        shares = (right[part, kind, masker] / count for masker in (mask_secrets, mask_live_secrets))
        name = "Secrets found" if kind == "secret" else "Look-alikes kept"
        yield [f"{name}, {part}", count // FILLINGS, *(f"{share:.1%}" for share in shares)]


def unmasked_turns(folder):
    """As the importers give them, just before masking."""
    with patch.object(cleaning, "mask_secrets", lambda text: text):
        return list(turns_in(folder))


def turns_in(folder):
    for path in sorted(Path(folder).glob("*/corpus/*.jsonl")):
        file = File(str(path), path.name, lambda *_: None)
        if found := transcript_in(file):
            for run in new_runs(None, file, found, Reader()):
                yield from (turn.text for turn in read_turns(run.content))


def texts_of_files(folder):
    for found in walk(folder):
        try:
            yield decode(Path(found.path).read_bytes()).text
        except (KenningError, OSError):
            continue


def masks_in(name, texts, find, shows):
    start = time.process_time()
    found = [(text, list(find(text))) for text in texts]
    seconds = time.process_time() - start
    masks = 0
    for text, secrets in found:
        masks += mask(text, secrets, keeps_lines=False).count(MASK) - text.count(MASK)
        for secret in secrets if shows else ():
            before = text[max(0, secret.start - 45) : secret.start]
            print(f"{secret.strength}: {before!r} ⟦{text[secret.start : secret.end][:60]}⟧")
    return [name, f"{len(texts):,}", f"{sum(map(len, texts)) / 1e6:.1f}", masks, duration(seconds)]


def report(sets, shows):
    if not (sets and (sets / "histories").is_dir() and (sets / "repositories").is_dir()):
        raise MissingInputError("--sets must name a folder with histories/ and repositories/")
    cases = list(made_up(shows))
    turns = unmasked_turns(sets / "histories")
    files = list(texts_of_files(str(sets / "repositories")))
    real = [
        masks_in("Turns of the histories", turns, all_secrets, shows),
        masks_in("Files of the projects", files, live_secrets, shows),
    ]
    return [
        table(["Made-up cases", "Templates", "In a transcript", "In a fact, page or file"], cases),
        table(["Real text", "Texts", "MB", "Masks", "Processor time"], real),
    ]


def figures(inputs):
    return report(inputs.sets, shows=False)


if __name__ == "__main__":
    print(*report(Path(sys.argv[1]), shows=True), sep="\n\n")
