"""Bring a location up to date with an upgrade, a move of its project, or a `git clean`."""

import os

from kenning.model.errors import KenningError
from kenning.workspace.discovery import private_location_for
from kenning.workspace.location import Location
from kenning.workspace.shared_folder import has_shared_folder, set_up_shared_folder


def refresh_location(location: Location, lock_timeout: float, warnings: list[str]) -> Location:
    """Return the location after finishing a move, updating its record or restoring `.kenning/`.

    If that can't be written down, as in a sandbox, the store is read where it is.
    """
    record = location.record
    try:
        if location.is_unmoved:
            from kenning.workspace.store_move import move_out_of_tree

            return move_out_of_tree(location, lock_timeout)
        if record is None:
            return location
        if (record.home, record.git_marker) != (location.home, location.git_marker):
            from kenning.workspace.registration import record_project_move

            return record_project_move(location, lock_timeout)
        if (
            not has_shared_folder(location)
            and location.exists
            and os.access(location.folder, os.W_OK)
        ):
            set_up_shared_folder(location)
    except (OSError, KenningError) as error:
        if location.is_unmoved:
            warnings.append(f"the store can't be moved out of {location.shared} yet: {error}")
            target = private_location_for(location)
            return target if target.exists else location._replace(folder=location.shared)
    return location
