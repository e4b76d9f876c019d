from concurrent.futures import ThreadPoolExecutor

from stoprule import api

BLOCKED = "BLOCKED: the stage login returns 401."


def test_classify_gives_the_verdict_and_stores_nothing(bare):
    found = api.classify(BLOCKED)
    assert (found.verdict, found.kind, found.declared) == ("self_fixable", "stage", False)
    assert api.classify("All tests pass.").verdict == "none"
    assert not bare.state.exists()


def test_hook_answers_as_the_host_expects_from_any_thread_and_status_is_the_commands(bare):
    bare.session("a").stoprule("run", "start", "login")
    stop = {"hook_event_name": "Stop", "session_id": "a", "cwd": str(bare.project)}
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(api.hook, stop).result() for _ in range(3)]
    assert [answer.get("decision") for answer in answers] == ["block", "block", None]
    assert api.hook(stop | {"session_id": "bystander"}) == {}
    assert api.status(bare.project) == bare.json("status")
    assert api.status(bare.project)["runs"][0]["state"] == "escalated"


def test_hook_fails_open(bare):
    assert api.hook({"hook_event_name": "Stop"}) == api.hook({}, host="nobody") == {}
    assert "KeyError" in bare.faults() and "no host" in bare.faults()
