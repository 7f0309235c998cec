"""Make docs/timeline.png, the README's picture, from an invented project. It needs Chromium.

uv run python benchmarks/timeline_picture.py
"""

import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

from corpora import claude_folder
from measuring import KENNING, empty_project, measure
from playwright.sync_api import sync_playwright
from recorded import git
from site_timeline import serving

PICTURE = Path(__file__).parent.parent / "docs" / "timeline.png"
#: When, the request (none for a commit by itself), the files, and the commit's subject.
WORK = [
    (
        "2026-03-09T10:05",
        "Cache the tide tables, so that the timetable loads offline",
        ["tides/cache.py", "tides/client.py", "tests/test_cache.py"],
        "Cache tide tables for a week",
    ),
    ("2026-03-09T15:20", None, ["uv.lock"], "Update the HTTP client"),
    (
        "2026-03-10T09:30",
        "Why do night crossings get the wrong fare after the clocks change?",
        ["fares/zones.py", "tests/test_fares.py"],
        "Price a crossing by its local departure time",
    ),
    ("2026-03-10T13:10", "Compare SQLite and Redis for holding seat reservations", [], None),
    (
        "2026-03-10T16:45",
        "Retry a failed card payment, but never more than three times",
        ["payments/retry.py", "payments/gateway.py", "docs/payments.md"],
        "Retry card payments three times",
    ),
]


def converse(project: Path, began: datetime, request: str, calls: list[tuple[str, dict]]) -> None:
    """Write a Claude Code session in which the agent makes these calls, a minute apart."""
    messages: list[tuple[str, object]] = [("user", request)]
    for number, (tool, arguments) in enumerate(calls):
        call = {"type": "tool_use", "id": f"c{number}", "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": "ok"}
        messages += [("assistant", [call]), ("user", [result])]
    messages.append(("assistant", "That is done."))
    session = f"{began:%d%H%M}"
    shared = {"sessionId": session, "cwd": str(project), "gitBranch": "main"}
    rows = [
        shared
        | {"type": role, "message": {"role": role, "content": content}}
        | {"timestamp": (began + timedelta(seconds=30 * position)).isoformat()}
        for position, (role, content) in enumerate(messages)
    ]
    claude_folder(project).mkdir(parents=True, exist_ok=True)
    lines = "".join(json.dumps(row) + "\n" for row in rows)
    (claude_folder(project) / f"{session}.jsonl").write_text(lines)


def invent(project: Path) -> None:
    git(project, "init", "--quiet", "--initial-branch=main")
    for start, request, files, subject in WORK:
        began = datetime.fromisoformat(f"{start}Z")
        calls = [("Edit", {"file_path": str(project / name)}) for name in files]
        for name in files:
            (project / name).parent.mkdir(exist_ok=True)
            (project / name).write_text(f"{subject}\n")
        if subject:
            calls.append(("Bash", {"command": f'git commit -m "{subject}"'}))
            author, date = "update-bot <bot@example.com>", began + timedelta(minutes=len(calls))
            git(project, "add", *files)
            git(project, "commit", "--message", subject, "--author", author, date=date)
        if request:
            converse(project, began, request, calls)
    measure([KENNING, "backfill"], project)


def main() -> None:
    with empty_project() as project, sync_playwright() as playwright:
        invent(project)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 900})
        with serving(project) as root:
            page.goto(f"{root}/conversations")
            first, last = (day.bounding_box() for day in page.locator(".day").all())
            top, bottom = first["y"] - 12, last["y"] + last["height"] + 16
            box = {"x": first["x"] - 24, "y": top, "width": 740, "height": bottom - top}
            page.screenshot(path=PICTURE, clip=box)


if __name__ == "__main__":
    main()
