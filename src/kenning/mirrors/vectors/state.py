"""The vectors' manifest, which says which rows are valid. Reading it needs no NumPy."""

import json
import os
from typing import NamedTuple

from kenning.mirrors.files import replace_file

FOLDER_NAME = "vectors"
STATE = "state.json"
#: Raise this when the files' layout, or what is embedded of a passage, changes.
FORMAT = 2


class State(NamedTuple):
    format: int
    model: str
    fingerprint: str
    dimensions: int
    #: Where the files are. Rewriting them fills a new folder, and names it only when done.
    folder: str
    #: The rows were true of the index, in this format, as of this log entry.
    index_format: int
    operation: int
    hash: str
    #: How much of the files is whole. What lies beyond is left from a batch that was cut short.
    rows: int = 0
    words: int = 0
    #: The document of which only the first passages have rows, if there is one.
    unfinished: int | None = None
    #: The CRC-32 of what is whole of each file.
    checksums: tuple[int, ...] = (0, 0, 0, 0)
    #: What `models pull` needs to bring the model back, should it be lost with its card.
    pulled_with: tuple[str, ...] = ()


def read_state(path: str) -> State | None:
    """Read the manifest. None if there are no vectors; ValueError if they can't be used."""
    try:
        with open(os.path.join(path, STATE), "rb") as file:
            state = State(**json.load(file))
    except FileNotFoundError:
        return None
    except (OSError, TypeError) as error:
        raise ValueError(f"{STATE} can't be read") from error
    kinds = State.__annotations__ | {"checksums": list, "pulled_with": list}
    is_typed = all(map(isinstance, state, kinds.values()))
    if not is_typed or state.format != FORMAT or not state.folder.isalnum():
        raise ValueError(f"{STATE} is of another format")
    return state._replace(
        checksums=tuple(state.checksums), pulled_with=tuple(map(str, state.pulled_with))
    )


def write_state(path: str, state: State) -> None:
    replace_file(os.path.join(path, STATE), json.dumps(state._asdict()).encode())
