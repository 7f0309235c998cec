"""`completions`."""

import shutil
import subprocess

import pytest


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "tcsh", "powershell"])
def test_each_shell_gets_a_script_without_a_store(bare, shell):
    outcome = bare.run("completions", shell)
    assert outcome.status == 0
    assert "changeset" in outcome.out
    assert not bare.store.exists() and not bare.in_tree.exists()


def test_an_unknown_shell_is_a_usage_error(bare):
    outcome = bare.run("completions", "cmd")
    assert outcome.status == 2
    assert "bash" in outcome.err


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("reme", ["remember"]),
        ("graph relation re", ["retract"]),
        ("recall --bud", ["--budget"]),
        ("lint --severity w", ["warning"]),
        ("completions z", ["zsh"]),
    ],
)
def test_bash_completes_commands_flags_and_choices(bare, line, offered):
    script = bare.run("completions", "bash").out
    script += f"""
        COMP_WORDS=(kenning {line}); COMP_CWORD={len(line.split())}
        _shtab_kenning; echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash"], input=script, capture_output=True, text=True)
    assert done.stdout.split() == offered
