"""Run benchmarks, and write each one's part of docs/performance.md.

A benchmark is a module here. The first line of its docstring is its heading and the rest is its
method. Its `figures(inputs)` gives blocks of Markdown.
"""

import argparse
import importlib
import sys
import traceback
from pathlib import Path

from measuring import Inputs, MissingInputError, hardware
from reporting import PAGE, with_part

#: In the order of the page.
BENCHMARKS = [
    "retrieval",
    "speed",
    "scale",
    "peers",
    "injection",
    "histories",
    "extraction",
    "masking",
    "documents",
    "editor",
    "browser",
    "changesets",
    "crashes",
    "crowds",
    "servers",
    "limits",
    "windows",
    "routing",
]
LINUX_DOC = Path("/usr/share/doc/linux-doc-6.1/html/_sources")


def part(name: str, inputs: Inputs) -> str:
    module = importlib.import_module(name)
    heading, _, method = module.__doc__.strip().partition("\n")
    blocks = [f"## {heading.removesuffix('.')}", method.strip(), *module.figures(inputs)]
    return "\n\n".join([*filter(None, blocks), f"*`benchmarks/run.py {name}`, on {hardware()}.*"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--sets", type=Path, help="holds locomo/ and docs/, each a folder a store")
    parser.add_argument("--linux-doc", type=Path, default=LINUX_DOC, help="default: %(default)s")
    parser.add_argument("--print", action="store_true", help="leave the page as it is")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)!r}: see --help")
    inputs = Inputs(arguments.sets, arguments.linux_doc, is_published=not arguments.print)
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
    if failed:
        sys.exit(f"These failed, and their parts are unchanged: {', '.join(failed)}")


if __name__ == "__main__":
    main()
