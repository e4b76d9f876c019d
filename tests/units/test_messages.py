"""What an agent is told in the course of a unit agrees with its brief."""

import json

from stoprule import hosts
from stoprule.install.site import Site

COMPACT = (
    """printf '{"hook_event_name":"SessionStart","source":"compact","session_id":"%s","cwd":"%s"}' """
    '"$STOPRULE_SESSION_ID" "$PWD" | stoprule hook --host claude >>~/compacted; echo >>~/compacted'
)


def test_a_unit_that_asks_is_told_to_stop_and_not_how_to_answer(shop):
    shop.plan("A B")
    shop.agents(A=["stoprule blocked raise money 'Buy it?' >~/asked", "land"])
    shop.run("--keep-going")
    assert "you may always ask a person" in shop.brief("A") and "commit what is worth keeping, and stop" in shop.brief(
        "A"
    )
    assert shop.lines("asked") == [
        "H1 is waiting for a person. Commit what is worth keeping, and stop; you go on with the answer."
    ]
    assert '"A": parked, it asked H1 (money): Buy it?' in shop.brief("B")


def test_after_a_compaction_a_unit_hears_of_its_own_work_and_is_not_sent_to_claim_it_twice(shop):
    Site(hosts.setup("claude")).install()
    shop.plan("A")
    shop.agents(A=f"{COMPACT}; touch a; commit; touch junk; claim 2>~/claimed; rm junk; {COMPACT}")
    assert shop.run()["state"] == "done" and shop.order == "A"
    before, after = (
        json.loads(line)["hookSpecificOutput"]["additionalContext"] for line in shop.lines("compacted") if line
    )
    assert before.startswith('[stoprule] Finish your unit, "A"') and "run done" not in after
    assert shop.lines("claimed")[0].endswith("first commit or remove these: junk.")
