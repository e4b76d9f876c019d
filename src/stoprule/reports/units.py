"""Numbers and times as a reader says them."""

from __future__ import annotations

import time

NONE = "–"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def whole(number: float) -> str:
    return f"{number:,.0f}"


def span(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if round(seconds) < 60:
        return f"{seconds:.0f}s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        days, hours = divmod(round(seconds / 3600), 24)
        return f"{days}d {hours}h".removesuffix(" 0h")
    return f"{hours}h {minutes}m".removeprefix("0h ").removesuffix(" 0m")


def work(minutes: float | None) -> str:
    """Working time, which is never given in days."""
    return f"{minutes / 60:,.0f}h" if minutes and minutes >= 48 * 60 else span(minutes and minutes * 60)


def money(dollars: float | None) -> str:
    return "unknown" if dollars is None else f"${dollars:,.2f}"


def day(at: float) -> str:
    return time.strftime("%b %-d", time.localtime(at))


def moment(at: float | None) -> str:
    return NONE if at is None else time.strftime("%b %-d %H:%M", time.localtime(at))


def plain(name: str) -> str:
    """A rule's or a kind's name as words."""
    return name.replace("_", " ").replace("-", " ")
