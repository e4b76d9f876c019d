"""Asking after stoprule in a box, and taking the steps that are the user's."""

import json

from stoprule.hosts.registration import UNTRUSTED_PROJECT


def status(box, kind="runs"):
    assert not (box.state / "faults.log").exists()
    return json.loads(box.sh("stoprule status --json", check=False).stdout)[kind][0]


def steps(box, cwd=None):
    findings = json.loads(box.sh("stoprule doctor --json", False, cwd).stdout)["findings"]
    return [finding for finding in findings if finding["subject"] == "your step" and finding["level"] == "problem"]


def trust_the_project(box, cwd=None):
    """Do what `doctor` says, in the file that it names."""
    advice, *lines = next(step for step in steps(box, cwd) if UNTRUSTED_PROJECT in step["text"])["fix"].split("\n")
    file = box.home / advice.rpartition(" ")[2].rstrip(":")
    if box.host == "codex":
        file.write_text("\n".join([file.read_text(), *lines, ""]))
    else:
        box.write(file, lines[0] if box.host == "gemini" else f"{{{lines[0]}}}")


def trust_codex_hooks(box):
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "0"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(box.project)]}},
    ]
    box.write("../calls", "".join(json.dumps(call) + "\n" for call in calls))
    box.sh("cd ..; (cat calls; until grep -qs currentHash answers; do sleep 0.1; done) | codex app-server >answers")
    answers = map(json.loads, (box.home / "answers").read_text().splitlines())
    with (box.home / ".codex/config.toml").open("a") as config:  # as `/hooks` does
        for hook in next(answer for answer in answers if answer.get("id") == 2)["result"]["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
