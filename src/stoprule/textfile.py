"""Reads a file that a user wrote."""

import os

from stoprule.errors import BadInput


def read(path: str, limit: int) -> str:
    try:
        if os.path.getsize(path) > limit:
            raise BadInput(f"{path} is larger than the limit of {limit // 1024} KB; make it smaller.")
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read ({error.strerror}); check the path and its permissions.") from None
