"""Any agent CLI, by a command line from the user's config. Its sessions have no id, so none is ever resumed."""

from collections.abc import Sequence

from stoprule.detect.redact import inert
from stoprule.errors import BadInput
from stoprule.hosts.launch import Launch, Launcher, Outcome

PROMPT = "{prompt}"
_LAST_OUTPUT = 8000  # characters


class CommandLauncher(Launcher):
    takes_grants = False

    def __init__(self, name: str, words: Sequence[str]) -> None:
        if not any(PROMPT in word for word in words[1:]):
            raise BadInput(f'The command of [hosts.{name}] needs "{PROMPT}" among its arguments.')
        self.title, self.program, self.words = name, words[0], words[1:]

    def command(self, launch: Launch) -> list[str]:
        return [self.program, *(word.replace(PROMPT, launch.prompt) for word in self.words), *launch.args]

    def read_line(self, line: bytes, outcome: Outcome) -> None:
        text = inert(line.decode(errors="replace"))
        outcome.note("printed", text)
        outcome.activity = text.strip() or outcome.activity
        outcome.last_message = f"{outcome.last_message}{text}\n"[-_LAST_OUTPUT:]

    def conclude(self, outcome: Outcome, code: int, stderr: str) -> None:
        outcome.last_message = outcome.last_message.strip()
        super().conclude(outcome, code, stderr or outcome.activity)
