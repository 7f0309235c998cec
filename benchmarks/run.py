"""Run benchmarks, and write each one's part of docs/performance.md.

A benchmark is a module here. The first line of its docstring is its heading and the rest is its
method. Its `figures(inputs)` gives blocks of Markdown.
"""

import argparse
import importlib
import sys
import tempfile
import traceback
from pathlib import Path

from measuring import KENNING, Inputs, MissingInputError, hardware
from reporting import PAGE, with_part

#: In the order of the page.
BENCHMARKS = [
    "decisions",
    "histories",
    "retrieval",
    "speed",
    "server_memory",
    "scale",
    "peers",
    "injection",
    "lessons",
    "typed_words",
    "extraction",
    "masking",
    "documents",
    "vaults",
    "worktrees",
    "branches",
    "tracking",
    "editor",
    "browser",
    "site_timeline",
    "changesets",
    "crashes",
    "crowds",
    "servers",
    "limits",
    "windows",
    "checked_fix",
    "routing",
]
TRIAL_OPTIONS = ("only", "program", "questions", "replies", "rounds", "keep")
QUESTIONS = "questions*.jsonl"
LINUX_DOC = Path("/usr/share/doc/linux-doc-6.1/html/_sources")


def part(name: str, inputs: Inputs) -> str:
    module = importlib.import_module(name)
    heading, _, method = module.__doc__.strip().partition("\n")
    blocks = [f"## {heading.removesuffix('.')}", method.strip(), *module.figures(inputs)]
    return "\n\n".join([*filter(None, blocks), f"*`benchmarks/run.py {name}`, on {hardware()}.*"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--sets", type=Path, help="holds decisions/, histories/, locomo/ and docs/")
    parser.add_argument("--linux-doc", type=Path, default=LINUX_DOC, help="default: %(default)s")
    parser.add_argument("--print", action="store_true", help="leave the page as it is")
    parser.add_argument("--meaning", action="store_true", help="add rows with the embedding model")
    parser.add_argument("--corpora", type=Path, metavar="DIR", help="keep made-up corpora here")
    trial = parser.add_argument_group("for trials, which leave the page as it is")
    trial.add_argument("--only", metavar="PATTERN", help="measure the rows whose names match")
    trial.add_argument("--program", type=Path, help="another kenning, for decisions and histories")
    trial.add_argument("--questions", metavar="GLOB", help=f"of histories; default: {QUESTIONS}")
    trial.add_argument("--replies", type=Path, metavar="FILE", help="write each reply, as JSON")
    trial.add_argument("--rounds", type=int, metavar="N", help="for speed and documents")
    trial.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse their stores here")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)!r}: see --help")
    is_trial = any(getattr(arguments, option) for option in TRIAL_OPTIONS)
    scratch = tempfile.TemporaryDirectory()
    inputs = Inputs(
        arguments.sets,
        arguments.linux_doc,
        is_published=not (arguments.print or is_trial),
        only=arguments.only or "",
        program=Path(arguments.program or KENNING).absolute(),
        with_meaning=arguments.meaning,
        questions=arguments.questions or QUESTIONS,
        replies=arguments.replies,
        rounds=arguments.rounds,
        corpora=Path(arguments.corpora or scratch.name).resolve(),
        kept=arguments.keep and arguments.keep.resolve(),
    )
    if inputs.replies:
        inputs.replies.write_text("")
    failed = []
    for name in arguments.names or BENCHMARKS:
        try:
            text = part(name, inputs)
        except MissingInputError as error:
            print(f"{name} was not run, and its part is unchanged: {error}", file=sys.stderr)
            continue
        except Exception:
            traceback.print_exc()  # a long run goes on to the rest
            failed.append(name)
            continue
        print(text, end="\n\n", flush=True)
        if inputs.is_published:
            page = PAGE.read_text("utf-8") if PAGE.exists() else "# Performance\n"
            PAGE.write_text(with_part(page, name, text, BENCHMARKS), "utf-8")
    scratch.cleanup()
    if failed:
        sys.exit(f"These failed, and their parts are unchanged: {', '.join(failed)}")


if __name__ == "__main__":
    main()
