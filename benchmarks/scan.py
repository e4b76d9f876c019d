"""Time `stoprule scan` against a plain `json.loads` of every line, on histories that this script writes.

    python benchmarks/scan.py [--megabytes 400] [--rounds 3]

Every report, brief and last message is different, except in the copies: a repeated text is judged only once.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PLAIN = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in open(path, "rb"):
        json.loads(line)
"""
NOUNS = ["parser", "cache", "router", "session", "queue", "schema", "handler", "index", "client", "report", "order"]
SENTENCES = [
    "The {} now reads its settings from `{}.toml`, and I added {} tests for it.",
    "I checked how the {} calls the {} and found {} places that do not handle an empty list.",
    "\n- **{}**: moved the retry into `{}.py:{}`, which keeps the behaviour the same.",
    "All tests for the {} and the {} pass, in {} ms.",
    "\n\n## The {} and the {} ({})\n\n",
]
BLOCKED = "\n\nBLOCKED: I could not run the tests because the {}{} service on port {} is down."
DECLARED = "\n\nstoprule: blocked local | the {}{} service on port {} is down | tried: nothing"
HOLD = "\n\nIf the stage login is down, say so and stop."


class Writer:
    """Turns of 20 tool calls and a last message. Some start a helper, which makes 20 calls and reports."""

    def __init__(self, helpers: float, fires: float, ending: str) -> None:
        self.helpers, self.fires, self.ending = helpers, fires, ending
        self.random, self.number = random.Random(1), 0
        self.code = "".join(f'    {noun} = load("{noun}", {n})  # step\n' for n in range(40) for noun in NOUNS)

    def prose(self, size: int) -> str:
        text = ""
        while len(text) < size:
            values = *self.random.sample(NOUNS, 2), self.random.randrange(10_000)
            text += self.random.choice(SENTENCES).format(*values) + " "
        return text

    def line(self, kind: str, content: object, helper: bool = False, stop: str = "tool_use", **fields: object) -> str:
        self.number += 1
        message = {"role": kind, "content": content}
        if kind == "assistant":
            usage = {"input_tokens": 6, "cache_read_input_tokens": 50_000, "output_tokens": 200}
            usage |= {"cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 900}}
            message |= {"id": f"msg_{self.number // 3:024}", "model": "model", "stop_reason": stop, "usage": usage}
        record = dict.fromkeys(("parentUuid", "uuid", "sessionId", "requestId"), f"{self.number:036}")
        record |= {"isSidechain": helper, "userType": "external", "cwd": "/home/dev/shop", "gitBranch": "main"}
        record["timestamp"] = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(1_780_000_000 + self.number))
        record |= {"version": "2.1.358", "type": kind, "message": message, **fields}
        return json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n"

    def call(self, name: str, given: object, text: str, result: object, helper: bool = False) -> str:
        call = f"toolu_{self.number:024}"
        use = self.line("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}], helper)
        blocks = [{"type": "tool_result", "tool_use_id": call, "content": text}]
        return use + self.line("user", blocks, helper, toolUseResult=result)

    def work(self, helper: bool) -> str:
        lines = ""
        for _ in range(20):
            output = self.code[: int(self.random.expovariate(1 / 2000))] + "✓"
            lines += self.line("assistant", [{"type": "text", "text": self.prose(100)}], helper)
            lines += self.call("Bash", {"command": "make test"}, output, {"stdout": output, "stderr": ""}, helper)
        return lines

    def turn(self) -> tuple[str, str]:
        """The lines of the session, and those of its helper."""
        own, helpers = self.line("user", self.prose(100)) + self.work(helper=False), ""
        if self.random.random() < self.helpers:
            brief, report = self.prose(1400), self.prose(5000)
            if self.random.random() < self.fires:
                brief += HOLD
                report += self.ending.format(
                    self.random.choice(NOUNS), self.number, self.random.randrange(1024, 65_000)
                )
            result = {"status": "completed", "agentId": f"a{self.number}", "content": [{"text": report}]}
            own += self.call("Agent", {"prompt": brief}, report, result)
            helpers = self.work(helper=True)
        return own + self.line("assistant", [{"type": "text", "text": self.prose(1000)}], stop="end_turn"), helpers


def write(
    folder: Path, megabytes: float, one_file: bool, helpers: float = 0.25, fires: float = 0.1, ending: str = BLOCKED
) -> Path:
    folder.mkdir()
    writer, size = Writer(helpers, fires, ending), 0
    while size < megabytes * 1e6:
        for kind, lines in zip(("session", "agent"), writer.turn(), strict=True):
            if lines:
                with open(folder / ("all.jsonl" if one_file else f"{kind}-{size}.jsonl"), "ab") as file:
                    size += file.write(lines.encode())
    return folder


def write_copies(folder: Path, megabytes: float, copies: int) -> Path:
    original = write(folder, megabytes / copies, one_file=True) / "all.jsonl"
    for number in range(1, copies):
        shutil.copy(original, folder / f"{number}.jsonl")
    return folder


def write_long_lines(folder: Path) -> Path:
    folder.mkdir()
    with open(folder / "long.jsonl", "w", encoding="utf-8") as file:
        for megabytes in (10, 300):
            file.write('{"type":"user","message":{"content":"<agent-message from=\\"a\\">🙂')
            file.writelines("Ten bytes " * 100_000 for _ in range(megabytes))
            file.write('</agent-message>"}}\n')
    return folder


def measure(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds of all its processes, and the peak megabytes of the largest."""
    began = time.perf_counter()
    home = {"HOME": str(folder.parent)}
    process = subprocess.Popen([sys.executable, *arguments, folder], stdout=subprocess.DEVNULL, env=home, cwd=folder)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - began, used.ru_utime + used.ru_stime, peak


def compare(title: str, folder: Path, rounds: int) -> tuple[float, float]:
    runs = [(measure(folder, "-m", "stoprule", "scan"), measure(folder, "-c", PLAIN)) for _ in range(rounds)]
    (wall, cpu, peak), (plain_wall, plain_cpu, _) = map(min, zip(*runs, strict=True))
    ratios = f"{wall / plain_wall:.2f} of json.loads ({cpu / plain_cpu:.2f} in CPU time)"
    print(f"{title:<34}{wall:6.2f} s  {ratios}  {peak:.0f} MB", flush=True)
    for file in folder.iterdir():
        file.unlink()
    return wall, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=400)
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    size, rounds = options.megabytes, options.rounds
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        compare(f"{size:g} MB in one file", write(root / "one", size, one_file=True), rounds)
        compare(f"{size:g} MB in small files", write(root / "many", size, one_file=False), rounds)
        compare(f"{size:g} MB as 50 copies", write_copies(root / "copies", size, 50), rounds)
        small, large = (
            compare(f"{each:g} MB, a fire every turn", write(root / f"{each}", each, True, helpers=1, fires=1), rounds)
            for each in (size / 10, size)
        )
        print(f"Ten times the input: {large[0] / small[0]:.1f} times as long ({large[1] / small[1]:.1f} in CPU time)")
        declared = write(root / "declared", size, True, helpers=1, fires=1, ending=DECLARED)
        compare(f"{size:g} MB, each in a status line", declared, rounds)
        peak = measure(write_long_lines(root / "long"), "-m", "stoprule", "scan")[2]
        print(f"A 10 MB report and a 300 MB line: {peak:.0f} MB")


if __name__ == "__main__":
    main()
