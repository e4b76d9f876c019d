"""A person at the keyboard, for what Claude Code does only on a terminal."""

import os
import pty
import subprocess
import termios
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO

from stoprule.testing.model import Model
from stoprule.testing.script import Condition, ScriptError

Key = str | float | Condition  # a line to type, seconds to wait, or something to wait for

INPUT_PROMPT = "❯".encode()
PATIENCE = 30
PAUSE = 0.3  # an Enter that comes with the text is taken as part of a paste


class Terminal:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str], record: IO[bytes]) -> None:
        self._keyboard, device = pty.openpty()
        termios.tcsetwinsize(device, (150, 140))
        self.process = subprocess.Popen(
            argv,
            env={**env, "TERM": "xterm-256color"},
            stdin=device,
            stdout=device,
            stderr=device,
            start_new_session=True,
        )
        os.close(device)
        self._ready = threading.Event()
        self._redrawn = threading.Event()
        threading.Thread(target=self._watch, args=[record], daemon=True).start()

    def play(self, keys: Sequence[Key], model: Model) -> None:
        try:
            if not self._ready.wait(PATIENCE):
                raise ScriptError("the host showed no input prompt")
            for key in keys:
                if isinstance(key, str):
                    self._type(key)
                elif isinstance(key, int | float):
                    time.sleep(key)
                else:
                    model.wait_for(key)
        except (ScriptError, OSError) as error:
            model.faults.append(repr(error))
            self.process.kill()

    def _type(self, line: str) -> None:
        for keystrokes in (line, "\r"):
            time.sleep(PAUSE)
            self._redrawn.clear()
            os.write(self._keyboard, keystrokes.encode())
            self._redrawn.wait(PATIENCE)

    def _watch(self, record: IO[bytes]) -> None:
        recent = b""
        with suppress(OSError, ValueError):  # the host has closed the terminal, or the run is over
            while output := os.read(self._keyboard, 65536):
                record.write(output)
                self._redrawn.set()
                recent = recent[-len(INPUT_PROMPT) :] + output
                if INPUT_PROMPT in recent:
                    self._ready.set()
