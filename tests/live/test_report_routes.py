"""Status lines arrive by every route by which a host delivers a report, even one that it cuts short."""

import json

import pytest

from stoprule.testing.scenarios import STOP, TWO_LINES, got_the_rule
from stoprule.testing.script import Asked, delegate, message, report, tool
from tests.live.conftest import on

SHORT = f'The "form" is built & <works>.\n\n{TWO_LINES}'
LONG = "A step went well.\n" * 20_000 + TWO_LINES
WORKFLOW = 'export const meta = {name: "lanes", description: "Two lanes"}\n'


def kinds(box):
    assert not (box.state / "faults.log").exists()
    blockers = json.loads(box.sh("stoprule status --json", check=False).stdout)["blockers"]
    return sorted((blocker["kind"], blocker["reports"]) for blocker in blockers)


@pytest.mark.parametrize("text", [SHORT, LONG], ids=["short", "long"])
@pytest.mark.parametrize(
    ("host", "route"),
    [
        *(on("claude", route) for route in ("background", "hand-back", "background hand-back", "message")),
        *(on(host, "foreground") for host in ("claude", "codex", "gemini", "copilot")),
        on("copilot", "background"),
    ],
)
def test_two_lines_become_two_blockers(installed, host, route, text):
    box, background = installed(host), route.startswith(("background", "message"))
    later = {"after": Asked("main", 2)} if background else {}
    steps = [message("main", text, **later), report("Bye.")] if route == "message" else [report(text, **later)]
    mode = "auto" if "hand-back" in route else None
    result = box.ask("Go.", mode=mode, main=[delegate("LANE: test it", background)], helpers={"LANE": steps})

    assert got_the_rule(result, "LANE")
    assert kinds(box) == [("local", 1), ("stage", 1)]


@pytest.mark.parametrize(
    ("returned", "text"),
    [
        ('await agent("LANE: test it")', SHORT),
        ('[{said: await agent("LANE: test it"), lane: "a"}, {said: await agent("DOCS: write them"), lane: "b"}]', LONG),
    ],
    ids=["a string", "a long list of objects"],
)
def test_a_workflows_result_is_read(installed, returned, text):
    box = installed("claude")
    result = box.ask(
        "Go.",
        args=["--allowedTools", "Workflow"],
        main=[tool("Workflow", {"script": f"{WORKFLOW}return {returned}"}), STOP],
        helpers={"LANE": [report(text)], "DOCS": [report("Written.\nstoprule: clear")]},
    )

    assert got_the_rule(result, "LANE")
    assert kinds(box) == [("local", 1), ("stage", 1)]
