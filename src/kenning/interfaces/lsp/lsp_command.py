"""The `lsp` command. It imports the server only when run, since pygls is slow to import."""

from argparse import ArgumentParser, Namespace


def add_own_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--stdio",
        action="store_true",
        help="Speak on standard input and output, which is the default.",
    )


def run(arguments: Namespace) -> int:
    from kenning.interfaces.lsp.lsp_server import KenningLanguageServer

    KenningLanguageServer().start_io()
    return 0
