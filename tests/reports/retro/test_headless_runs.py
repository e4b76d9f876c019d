"""The retro of what the real runner records. A shell script plays the host."""

RESULT = """echo '{"type": "result", "subtype": "success", "result": "Bye.", "total_cost_usd": 1.25}'"""


def test_cost_and_wasted_turns_of_headless_runs(bare, tmp_path):
    host = tmp_path / "bin/claude"
    host.parent.mkdir()
    for name, work in (("stuck", "true"), ("easy", "stoprule run done >&2")):
        host.write_text(f"#!/bin/sh\n{work}\n{RESULT}\n")
        host.chmod(0o755)
        bare.stoprule(
            "headless", name, "--goal", "Log in", "--host", "claude", PATH=f"{host.parent}:{bare.env['PATH']}"
        )
    figures = bare.json("retro")["figures"]
    assert figures["causes"] == [{"cause": "decision", "rule": "nothing_red", "escalations": 1, "wasted_turns": 2}]
    assert (figures["spend"]["delivered"]["dollars"], figures["spend"]["escalated"]["dollars"]) == (1.25, 2.5)
