"""What a person's one-word message means, which commands are not a helper's to run, and which a run needs."""

from stoprule.light import re
from stoprule.record import Literal

_COORDINATORS_ONLY = r"""(?xm)
    (?: ^ | [;&|({] | -c[ ]['"] | [ ]-m | !
      | \b(?:if|while|until|then|do|else|env|exec|command|time|nohup|nice|sudo|timeout|uvx|run)
        (?:[ ][-\d][\w.=-]*){0,4} )
    [ \t]{0,40} (?: \w{1,60}=\S{0,200}[ \t]+ ){0,8}
    (?: "[^"\n]{0,200}/ | '[^'\n]{0,200}/ | [^\s'"]{0,200}/ )? stoprule ['"]? \s+
    ( run \s+ (?:start|resume|done|pause|cancel|escalate|tell|park) | blocked \s+ answer | headless ) \b (?![ ]--help)
"""
# A here-document that is only written to a file, and not run.
_FILE_TEXT = r"""(?ms)\b(?:cat|tee)\b[^\n]{0,200}<<-?[ ]?['"]?(\w+).*?(?:^\s*\1$|\Z)"""
_ESSENTIAL = r"\bstoprule\b|\bgit\b.*\b(?:add|commit)\b|^(?:Edit|Write) "
_TESTS = r"\b(?:tests?|pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest)\b"
_HARMLESS = r"(?:cd|git|echo|printf|touch|sed|date|cat|mkdir)\b"


def switch(prompt: str) -> Literal["pause", "resume"] | None:
    word = prompt.strip().rstrip(".!").lower()
    return "pause" if word in ("stop", "pause") else "resume" if word in ("resume", "continue") else None


def coordinators_only(command: str) -> str | None:
    """The stoprule verb in a shell command that would change a whole run. A mention, as in `grep`, does not count."""
    if "stoprule" not in command:
        return None
    found = re.search(_COORDINATORS_ONLY, re.sub(_FILE_TEXT, "", command))
    return " ".join(found[1].split()) if found else None


def essential(denied: list[str]) -> str | None:
    """The first denied command without which no run can be finished."""
    return next((command for command in denied if _is_essential(command[:4000])), None)


def testing(denied: list[str], checks: list[str]) -> str | None:
    """The first denied command that runs one of these checks, or tests by their usual names."""
    commands = (command for command in denied if not re.match(r"(?:rm|mv|cp|cat|ls|[A-Z]\w+) ", command))
    return next((each for each in commands if re.search(_TESTS, each) or any(check in each for check in checks)), None)


def _is_essential(command: str) -> bool:
    """In `npm install && git commit` it may well be the other part that was denied."""
    parts = [part.strip() for part in re.split(r"&&|\|\|", command)]
    others = [part for part in parts if not re.search(_ESSENTIAL, part)]
    return others != parts and all(re.match(_HARMLESS, part) for part in others)
