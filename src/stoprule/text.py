"""Small operations on text that every part uses."""

TAG = "[stoprule]"  # the detector skips lines that start with it, so a quoted reminder is never detected
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def tagged(lines: list[str]) -> str:
    return "\n".join(f"{TAG} {line}" for line in lines)


def short(text: str, length: int = 240) -> str:
    """Someone else's text as part of one line."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def quoted(text: str, length: int = 240) -> str:
    return '"' + short(text, length).replace('"', "'").replace(TAG, "") + '"'


def wrapped(text: str, width: int, most: int = 1200) -> list[str]:
    """Lines that break only between words, and never in a `command`. Of a long text, the middle is left out."""
    text = " ".join(text.split())
    text = text if len(text) <= most else f"{text[: most // 2]} … {text[-most // 2 :]}"
    parts = text.split("`")
    whole = "`".join(
        part.replace(" ", "\0") if at % 2 and at + 1 < len(parts) else part for at, part in enumerate(parts)
    )
    lines = [""]
    for word in whole.split():
        lines[-1:] = (
            [f"{lines[-1]} {word}".lstrip()]
            if len(lines[-1]) + len(word) < width or not lines[-1]
            else [lines[-1], word]
        )
    return [line.replace("\0", " ") for line in lines]


def listed(items: list[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def amount(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def age(seconds: float) -> str:
    for unit, length, least in (("d", 86400, 2), ("h", 3600, 2), ("m", 60, 1)):
        if seconds >= length * least:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(0, seconds):.0f}s"


def span(seconds: float) -> str:
    minutes, hours = seconds // 60, seconds // 3600
    if hours:
        return f"{hours:.0f}h {minutes % 60:02.0f}m"
    return f"{minutes:.0f}m {seconds % 60 // 1:02.0f}s" if minutes else f"{seconds:.0f}s"


def duration(text: str) -> float | None:
    """The seconds in a duration such as `90s`, `20m` or `1.5h`. None for anything else, and for zero."""
    number, unit = text.strip().lower()[:-1].rstrip(), _SECONDS.get(text.strip().lower()[-1:])
    is_number = number.isascii() and number.replace(".", "", 1).isdigit() and len(number) < 20
    return (float(number) * unit or None) if unit and is_number else None


def digest(data: bytes) -> str:
    """A short name for some content. It only tells repeats apart, so `hashlib` is not worth loading."""
    return format(int.from_bytes(data) % (2**64 - 59), "x")


def ending(text: str, length: int = 240) -> str:
    """The end of a text on one line. If it is cut, it starts with "…" and a whole word."""
    line = " ".join(text.split())
    return line if len(line) <= length else "…" + line[-length:].split(" ", 1)[-1][1 - length :]
