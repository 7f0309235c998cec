"""The `source` commands' checks on files that are outside the project or may hold secrets."""

import os
from typing import NamedTuple

from kenning.model.errors import RefusedError
from kenning.model.source_store import Snapshot
from kenning.sources.documents.conversion import read_as_text
from kenning.sources.snapshot import check_not_sensitive, file_snapshot
from kenning.text.encoding import decode_unicode
from kenning.workspace.workspace import Workspace


class Consent(NamedTuple):
    """Which of those checks the caller has waived."""

    to_external: bool
    to_sensitive: bool = False

    def tracked(self, workspace: Workspace, on_disk: str) -> str:
        """The store's name for a path, which must be in the project once links are resolved."""
        location = workspace.location
        path = location.tracked(on_disk)
        if location.root and os.path.isabs(path) and not self.to_external:
            raise RefusedError(
                "external_source_requires_acknowledgement",
                f"{path} is outside the project, {location.root}",
                hint="If that is what you mean, add --allow-external-source.",
            )
        return path

    def snapshot(self, workspace: Workspace, on_disk: str, origin: str, title: str) -> Snapshot:
        """Check a file and snapshot it with secrets masked. Even a transcript is one text."""
        os.stat(on_disk)
        path = self.tracked(workspace, on_disk)
        if not self.to_sensitive:
            check_not_sensitive(origin, "")  # a link's own name counts as well as its target's
        content = read_as_text(on_disk, origin)
        snapshot = file_snapshot(path, content, on_disk, allow_secrets=self.to_sensitive)
        decode_unicode(content, origin)
        return snapshot._replace(origin=origin, title=title)
