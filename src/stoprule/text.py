"""Small operations on text that every part uses."""

TAG = "[stoprule]"  # the detector skips lines that start with it, so a quoted reminder never fires


def tagged(lines: list[str]) -> str:
    return "\n".join(f"{TAG} {line}" for line in lines)


def short(text: str, length: int = 240) -> str:
    """Someone else's text as part of one line."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def quoted(text: str, length: int = 240) -> str:
    return '"' + short(text, length).replace('"', "'").replace(TAG, "") + '"'


def listed(items: list[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def amount(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def age(seconds: float) -> str:
    for unit, length, least in (("d", 86400, 2), ("h", 3600, 2), ("m", 60, 1)):
        if seconds >= length * least:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(0, seconds):.0f}s"


def digest(data: bytes) -> str:
    """A short name for some content. It tells repeats apart and protects nothing, so `hashlib` is not worth loading."""
    return format(int.from_bytes(data) % (2**64 - 59), "x")
