"""A second worktree.

A repository of 30,000 made-up files of some 1,500 bytes is added with `kenning add .`, and then an
identical worktree of it. That worktree is then removed, and `gc` is run. Each is one whole process,
run once. The size is that of the store's private folder afterwards.
"""

from collections.abc import Iterator
from pathlib import Path

from corpora import Writer
from measuring import KENNING, Inputs, Run, empty_project, measure
from recorded import git
from reporting import table, times

from kenning.workspace.discovery import project_location

FILES = 30_000


def write_repository(folder: Path) -> None:
    writer = Writer()
    for number in range(FILES):
        suffix = ("py", "go", "ts", "md")[number % 4]
        path = folder / f"part-{number % 30}/unit-{number % 1000}/file-{number}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{writer.prose(1)}\n" for _ in range(16)))
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "-c", "gc.auto=0", "commit", "--quiet", "-m", "Add the files")
    git(folder, "repack", "--quiet", "-ad")


def figures(inputs: Inputs) -> Iterator[str]:
    with empty_project() as scratch:
        first, second = scratch.with_name("first"), scratch.with_name("second")
        source = inputs.corpus("repository", write_repository)
        git(scratch, "clone", "--quiet", source, first)
        git(first, "worktree", "add", "--quiet", "--detach", second)
        measure([KENNING, "init"], first)
        store = Path(project_location(str(first)).folder)
        rows = []

        def note(work: str, run: Run) -> Run:
            size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
            rows.append([work, times(run), f"{size / 1e6:.0f} MB"])
            return run

        once = note("`add` in the first", measure([KENNING, "add", "."], first))
        again = note("`add` in the second", measure([KENNING, "add", "."], second))
        git(first, "worktree", "remove", "--force", second)
        note("`gc`, once the second is removed", measure([KENNING, "gc"], first))
    yield table(["Work", "Time (CPU)", "The store"], rows)
    yield (
        f"The second takes {again.seconds / once.seconds:.2f} of the first's time"
        f" ({again.cpu_seconds / once.cpu_seconds:.2f} by CPU)."
    )
