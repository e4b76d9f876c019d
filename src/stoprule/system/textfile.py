"""Reads a file that a user wrote."""

import os

from stoprule.errors import BadInput


def read_regular(path: str, limit: int) -> str:
    """For a file that may come from a repository, where a link to a pipe or a device could block for ever."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise BadInput(f"{path} is a folder, a pipe or a device, or a link to one; replace it with a text file.")
    return read(path, limit)


def read(path: str, limit: int) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read ({error.strerror}); check the path and its permissions.") from None
    if len(text) > limit:
        raise BadInput(f"{path} is larger than the limit of {limit // 1024} KB; make it smaller.")
    return text
