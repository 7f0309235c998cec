"""The site's editor of formations, and the check that it shows as one types."""

import os

from kenning.interfaces.web.diff_rows import compare
from kenning.interfaces.web.templating import Screen, SiteRequest
from kenning.windows.formations.designing import (
    checked_definition,
    editable_text,
    file_version,
    is_in_the_way,
    own_file,
)
from kenning.windows.formations.formation_library import load_library, saved_files


def editor(request: SiteRequest) -> Screen:
    """Open a formation by its name, or any saved file by its own, even a malformed one."""
    location = request.workspace.location
    library = load_library(location)
    saved = saved_files(location)
    formations = {name: library.files[f"formations.{name}"] for name in library.entries.formations}
    paths = {name: file.path for name, file in formations.items()}
    layers = {file.path: file.layer for file in formations.values()} | saved
    for path, layer in saved.items():
        if path not in paths.values():
            name = os.path.basename(path)
            paths[name if layer == location.scope else f"{layer}/{name}"] = path
    # The person's own come first.
    choices = sorted(paths, key=lambda name: layers[paths[name]] == "shipped")
    # A save leads here by its formation's name, which is null if the file holds none.
    name = request.text("name")
    if not name or (name == "null" and name not in paths):
        name = choices[0]
    if name not in paths:
        faulty = [problem.file for problem in library.problems_of(f"formations.{name}")]
        named = [path for path in saved if os.path.basename(path) == name]
        if not (path := next(filter(None, [*faulty, *reversed(named)]), "")):
            library.find("formation", name, formations)
        name = next(choice for choice in choices if paths[choice] == path)
    path, text = paths[name], editable_text(paths[name])
    origin = os.path.basename(path) if layers[path] == location.scope else None
    return Screen(
        "formations.html",
        choices={choice: layers[paths[choice]] for choice in choices},
        problems=library.problems,
        names={paths[choice]: choice for choice in choices},
        name=name,
        file=path,
        text=text,
        version=file_version(text),
        origin=origin,
        is_left_out=any(problem.file == path for problem in library.problems),
    )


def check(request: SiteRequest) -> Screen:
    """Check the editor's text. `loops save` repeats these checks, and has the last word."""
    workspace, text = request.workspace, request.text("definition")
    origin = own_file(workspace, request.text("origin") or None)
    checked, path = checked_definition(workspace, text, origin)
    conflict = None
    if path and is_in_the_way(path, request.text("if_version") or None):
        theirs = editable_text(path)
        conflict = {
            "file": os.path.basename(path),
            "has_changed": path == origin,
            "version": file_version(theirs),
            "rows": compare(theirs, text),
        }
    probes = {(probe.role, probe.region): probe for probe in checked.probes}
    return Screen("check.html", check=checked, probes=probes, conflict=conflict)
