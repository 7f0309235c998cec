"""Fuzz one target for a while, and keep the shortest input for each kind of failure."""

import argparse
import hashlib
import os
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

import atheris

from tests.fuzzing import TARGETS


def arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzzing", description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "kenning-fuzzing"))
    return parser.parse_args()


def keep(folder, data, error):
    """libFuzzer would stop at the first failure, and find the same one in every run."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    path = folder / f"{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)
        path.with_suffix(".txt").write_text(
            "".join(traceback.format_exception(error)), errors="backslashreplace"
        )


def main():
    options = arguments()
    out = options.out.resolve() / options.target
    corpus, findings = out / "corpus", out / "findings"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=out))
    os.environ["HOME"] = os.environ["KENNING_HOME"] = str(scratch / "home")
    module = import_module(f"tests.fuzzing.{options.target}")
    for seed in module.SEEDS:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in module.WORDS)
    (out / "words").write_text("".join(f'"{word}"\n' for word in words))
    flags = {
        "max_total_time": options.seconds,
        "max_len": 8192,
        "timeout": 60,
        "dict": out / "words",
        "artifact_prefix": f"{findings}/",
        "print_final_stats": 1,
    }

    def mutate(data, longest, seed):
        own = module.mutated(data, seed) if hasattr(module, "mutated") and seed % 3 else None
        return own[:longest] if own else atheris.Mutate(data, longest)

    with module.target(scratch) as check:

        def run(data):
            try:
                check(data)
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:  # a panic in Rust is no Exception
                keep(findings, data, error)

        argv = [sys.argv[0], str(corpus), *(f"-{name}={value}" for name, value in flags.items())]
        atheris.Setup(argv, run, custom_mutator=mutate)
        atheris.Fuzz()


# Importers and operators are imported when first used, so this stays on throughout.
with atheris.instrument_imports(include=["kenning"]):
    main()
