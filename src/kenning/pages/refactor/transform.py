"""Pipe a block through a command that the settings name."""

import os
import subprocess

from kenning.markdown.blocks import Block
from kenning.model.errors import NotFoundError, StoreError
from kenning.model.settings_schema import Action, CommandSettings
from kenning.pages.page_set import PageSet
from kenning.pages.refactor.templates import TemplateContext
from kenning.text.encoding import decode_leniently, unix_lines
from kenning.text.printable import one_line

_MARKS = {
    "context_start": "<context>",
    "context_end": "</context>",
    "update_start": "<update_here>",
    "update_end": "</update_here>",
}


def command_of(pages: PageSet, action: Action) -> CommandSettings:
    command = pages.settings.commands.get(action.command)
    if command is None or not command.run.strip():
        raise NotFoundError(
            "action_not_found",
            f"there is no command {action.command!r}",
            hint=f"Run `kenning config set commands.{action.command}.run COMMAND`. One in a file"
            " of the project's isn't run, since a clone can bring that.",
        )
    return command


def input_for(pages: PageSet, block: Block, action: Action) -> str:
    """Render the action's input template, where `context` is the page with the block marked."""
    text = block.source
    before, own, after = text[: block.start], text[block.start : block.end], text[block.end :]
    context = f"{before}{_MARKS['update_start']}{own}{_MARKS['update_end']}{after}"
    variables = _MARKS | {"context": unix_lines(context), "block": unix_lines(own)}
    return TemplateContext(pages, variables).document(action.input_template)


def output_of(command: CommandSettings, given: str, folder: str) -> str:
    """Run the command. Page text goes only to its standard input, never into its command line."""
    environment = {name: os.path.expandvars(value) for name, value in command.env.items()}
    try:
        done = subprocess.run(
            command.run if command.shell else [command.run, *command.args],
            shell=command.shell,
            input=given.encode(),
            capture_output=True,
            cwd=os.path.join(folder, os.path.expanduser(command.cwd or "")),
            env=os.environ | environment,
            timeout=command.timeout_seconds,
        )
    except subprocess.TimeoutExpired:
        raise _failed(command, f"took more than {command.timeout_seconds} seconds") from None
    except OSError as error:
        raise _failed(command, f"couldn't be started: {error.strerror}") from None
    if done.returncode:
        complaint = one_line(decode_leniently(done.stderr), 300)
        raise _failed(command, f"exited with {done.returncode}: {complaint}".rstrip(": "))
    output = unix_lines(decode_leniently(done.stdout)).strip("\n")
    if not output.strip():
        raise _failed(command, "printed nothing")
    return output


def _failed(command: CommandSettings, how: str) -> StoreError:
    return StoreError("command_failed", f"`{one_line(command.run, 60)}` {how}")
