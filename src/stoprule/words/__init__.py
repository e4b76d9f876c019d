"""What agents and people are told. Nothing here reads as an approval or suggests a way round a denial."""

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
