"""Makes the pictures in docs/img from the real product. Run `python -m tools.pictures` from the project's root.

It needs Chromium or Chrome on PATH, and Pillow.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from html import escape
from pathlib import Path

from PIL import Image
from rich.console import Console
from rich.style import Style
from rich.text import Text

from stoprule.reports.retro import Retro, build, html, stories
from stoprule.testing.stage import Stage
from tools import browser, night
from tools.fortnight import Fortnight
from tools.simulation import DAY, HOUR, Simulation

IMAGES = Path(__file__).resolve().parents[1] / "docs/img"
RETRO_SIZE, REVIEW_SIZE = (1120, 1805), (1120, 1630)
COLUMNS, CELL, LINE, MARGIN = 100, 8.4, 20, 20
COLOURS = {1: "#f58077", 2: "#4cc79b", 3: "#e6b04b", 6: "#6cc5dc"}  # by ANSI number


def main() -> None:
    IMAGES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as root:
        stage = Stage(Path(root))
        os.environ.clear()
        os.environ.update(stage.env, TZ="UTC")
        time.tzset()
        (IMAGES / "demo.svg").write_text(terminal_picture("stoprule demo", demo_output()), encoding="utf-8")
        html.write(demo_retro(stage), page := Path(root, "retro.html"))
        photograph(page.as_uri(), IMAGES / "retro.png", RETRO_SIZE)
        photograph_a_night(Stage(Path(root, "night")))


def demo_retro(stage: Stage) -> Retro:
    first_day = datetime(2026, 3, 2).timestamp()
    simulation = Simulation(stage, first_day)
    Fortnight(simulation).play()
    return build(stories.of_store(simulation.store, None), first_day + 13 * DAY + 23 * HOUR, 7 * DAY)


def photograph(address: str, picture: Path, size: tuple[int, int]) -> None:
    with browser.browser(browser.chromium() or sys.exit("The pictures need Chromium or Chrome on PATH.")) as chromium:
        page = chromium.new_page(viewport={"width": size[0], "height": size[1]})
        page.goto(address)
        page.screenshot(path=picture)
    Image.open(picture).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=1).save(picture, optimize=True)


def photograph_a_night(stage: Stage) -> None:
    stage.env["TZ"] = "UTC"
    night.play(stage)
    night.stretch(stage, datetime(2026, 3, 9, 22, 40).timestamp(), hours=3.5)
    with browser.served(stage, "--no-open") as (address, _):
        photograph(address.replace("/?", "/runs/1?"), IMAGES / "review.png", REVIEW_SIZE)


def demo_output() -> str:
    """The command colours its output only for a terminal."""
    reader, terminal = os.openpty()
    argv, environment = [sys.executable, "-m", "stoprule", "demo"], os.environ | {"COLUMNS": str(COLUMNS)}
    output = b""
    with subprocess.Popen(argv, stdout=terminal, env=environment) as demo:
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error
            while chunk := os.read(reader, 4096):
                output += chunk
    os.close(reader)
    if demo.returncode:
        sys.exit("`stoprule demo` failed.")
    return output.decode().replace("\r\n", "\n")


def terminal_picture(command: str, output: str) -> str:
    """Rich's own SVG loads a web font. This one uses the reader's, and pins each piece to its column."""
    lines = Text.from_ansi(f"\x1b[1m$ {command}\x1b[0m\n{output.rstrip()}").split(allow_blank=True)
    width, height = round(COLUMNS * CELL) + 2 * MARGIN, len(lines) * LINE + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img"'
        ' font-family="ui-monospace, Menlo, Consolas, monospace" font-size="14" fill="#e8eaed">',
        f"<title>The output of {escape(command)}</title>",
        f'<rect width="{width}" height="{height}" rx="10" fill="#1a1e24"/>',
    ]
    for row, line in enumerate(lines):
        column = 0
        for text, style, _ in line.render(Console()):
            if words := text.strip():
                x, y = MARGIN + (column + text.index(words)) * CELL, MARGIN + 14 + row * LINE
                place = f'x="{x:.1f}" y="{y}" textLength="{len(words) * CELL:.1f}"'
                parts.append(f"<text {place}{_look(style or Style())}>{escape(words)}</text>")
            column += len(text)
    return "\n".join([*parts, "</svg>\n"])


def _look(style: Style) -> str:
    colour = COLOURS.get(style.color.number) if style.color else "#9aa3ae" if style.dim else None
    return (f' fill="{colour}"' if colour else "") + (' font-weight="bold"' if style.bold else "")


if __name__ == "__main__":
    main()
