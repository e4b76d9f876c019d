"""What agents and people are told when work has changed the tests or a check."""

from __future__ import annotations

from stoprule.core.changed_checks import ChangedCheck
from stoprule.core.gates import ACCEPT
from stoprule.text import ending, listed, quoted, short

OPTIONS = [ACCEPT, "Keep the check as it was"]
IN_BRIEF = (
    "The checks are also run with the tests and their config as they were. If the work has to change or remove a test, "
    "say why: `stoprule run done --changed-tests WHY`."
)


def what(found: ChangedCheck) -> str:
    """One sentence, without its full stop."""
    check, files = f"Check {short(found.check, 60)}", _names(found.files)
    if found.kind == "changed_recipe":
        also = f" (tests changed too: {_names(found.tests)})" if found.tests else ""
        return f"{check} is green only with the changes to {files}{also}"
    if found.kind == "not_compared":
        return f"{check} could not be run with {files} as before: {ending(found.output, 200)}"
    if found.passed:
        return f"{check} passes {found.passed[1]} of {found.passed[0]} tests" + f" after changes to {files}" * bool(
            files
        )
    return f"{check} is green, but fails with {files} as before"


def refusal(found: ChangedCheck) -> str:
    output = f" As it was, it ends:\n{found.output}\n" if found.output else " "
    return (
        f"{what(found)}.{output}Mend the code and put the tests back, or ask a person. If the work had to change them, "
        "say why: `stoprule run done --changed-tests WHY`"
    )


def flag(found: ChangedCheck, why: str = "") -> str:
    return f"{what(found)}." + (f" The reason given: {quoted(why, 400)}" if why else "")


def question(found: ChangedCheck) -> str:
    return f"{what(found)}. Do you accept this change to what counts as done?"


def _names(files: list[str]) -> str:
    return listed([short(ascii(file)[1:-1] if not file.isprintable() else file, 120) for file in files], 6)
