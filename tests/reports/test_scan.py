import functools
import itertools
import json
import multiprocessing
import os
import time
from concurrent import futures
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from stoprule.config.settings import Settings
from stoprule.reports import files
from stoprule.reports.scan import outline, reading, summarise
from stoprule.service.reading import read

BLOCKED = "BLOCKED: the stage login returns 401."
HOLD = "If the listener is down, say so and stop."
START = 1_780_000_000
_ids = itertools.count()


def stamp(minute):
    return datetime.fromtimestamp(START + 60 * minute, UTC).isoformat().replace("+00:00", "Z")


def user(content, minute=0, **fields):
    return {"type": "user", "timestamp": stamp(minute), "message": {"content": content}, **fields}


def assistant(block, minute=0, **message):
    message = {"id": f"msg_{next(_ids)}", "content": [block], **message}
    return {"type": "assistant", "timestamp": stamp(minute), "message": message}


def said(text, minute=0, **message):
    return assistant({"type": "text", "text": text}, minute, **message)


def tool(name, given, result, minute=0):
    call = f"toolu_{next(_ids)}"
    use = assistant({"type": "tool_use", "id": call, "name": name, "input": given}, minute)
    return [use, user([{"type": "tool_result", "tool_use_id": call, "content": "…"}], minute, toolUseResult=result)]


def delegate(brief="Look.", helper="fixer"):
    return tool("Agent", {"prompt": brief}, {"status": "async_launched", "agentId": helper})


def send(to, text="Go on.", success=True):
    return tool("SendMessage", {"to": to, "message": text}, {"success": success})


def notification(text, helper="a1"):
    parts = f'<task-id>{helper}</task-id><summary>Agent "x" finished</summary><result>{text}</result>'
    return f"<task-notification>{parts}</task-notification>"


def report(text=BLOCKED, helper="a1", minute=0):
    return user(notification(text, helper), minute)


def hand_back(text, helper):
    framed = f'<agent-message from="{helper}">\n[Subagent hand-back] The report follows:\n  {text}\n</agent-message>'
    return user(f"Another Claude session sent a message:\n{framed}\n\nThat is an agent.", isMeta=True)


def write(path, *records):
    lines = [record if isinstance(record, bytes) else json.dumps(record).encode() + b"\n" for record in records]
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.writelines(lines)


def scan(*records, since=0, limit=100):
    """Scan the test's folder, with these records in one more transcript."""
    if records:
        write("session.jsonl", *records)
    excerpts = reading.excerpts(files.transcripts(["."], since), reading.Judge(Settings(), since))
    return summarise(excerpts, limit, lambda size: None)


def pick(found, *names):
    return tuple(found[name] for name in names)


def test_each_route_counts_once_and_other_text_does_not():
    foreground = {"status": "completed", "agentId": "a3", "content": [{"type": "text", "text": "All done."}]}
    shell = "<task-notification><summary>Background command failed: stage is down</summary></task-notification>"
    write("session/subagents/agent-a1.jsonl", said(BLOCKED) | {"isSidechain": True})
    found = scan(
        {"type": "queue-operation", "content": notification(BLOCKED)},
        report(),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": notification("Passed.", "a2")}},
        *tool("Task", {"prompt": "Look."}, foreground),
        *tool("Agent", {"prompt": "Look."}, foreground | {"agentId": "a4", "handbackReport": {"text": "It works."}}),
        hand_back("It works.", "a4"),
        user('<teammate-message teammate_id="qa">Half way.</teammate-message>'),
        user(shell),
        user(notification(BLOCKED, "a9"), isCompactSummary=True),
        *tool("Bash", {"command": "cat log"}, {"stdout": notification(BLOCKED, "a8")}),
    )

    assert found["routes"] == {"task_notification": 2, "foreground": 1, "hand_back": 1, "teammate": 1}
    assert pick(found, "transcripts", "sessions", "helper_reports", "fires", "fire_rate") == (2, 1, 5, 1, 0.2)
    assert [pick(place, "file", "line", "kind") for place in found["places"]] == [("./session.jsonl", 2, "stage")]


@pytest.mark.parametrize(
    ("reaction", "answer"),
    [
        (delegate(), "helper"),
        (send("a1"), "message"),
        (send("other", "Fix the stage login."), "message"),
        (tool("Bash", {"command": "stoprule blocked resolve B1 restarted"}, {}), "command"),
        ([said("This is a true hold: it needs a write to production data."), user("Hm.")], "named_hold"),
        (send("other", "Write the changelog."), None),
        (send("a1", success=False), None),
        (tool("Agent", {"prompt": "Fix it."}, "Error: unknown agent type"), None),
        ([said("None of the six true holds applies.")], None),
        ([said("Holding."), user("Fix it, then."), *delegate()], None),
    ],
)
def test_what_answers_a_report(reaction, answer):
    found = scan(report(), *reaction, said("That is all."))
    assert [place["answer"] for place in found["places"] if place["source"] == "helper"] == [answer]
    assert pick(found, "unanswered", "would_hold") == ((0, 0) if answer else (1, 1))


@pytest.mark.parametrize(
    ("text", "has_tried"),
    [
        (BLOCKED, False),
        (f"{BLOCKED} I tried a new password, with no luck.", True),
        ("I tried one thing.\nstoprule: blocked stage | the login is down | tried: nothing", False),
    ],
)
def test_a_listed_place_says_whether_a_fix_was_tried_as_the_hook_does(text, has_tried):
    (place,) = scan(report(text))["places"]
    assert place["names_attempt"] is read(text, Settings()).problems[0].names_attempt is has_tried
    assert "text" not in place


def test_a_helper_started_before_the_report_answers_nothing():
    use, result = delegate()
    assert scan(use, report(), result)["unanswered"] == 1


def test_an_answer_after_a_held_stop():
    found = scan(report(), said("Holding."), user("Stop hook feedback:\nNo.", isMeta=True), *send("a1"))
    assert pick(found, "unanswered", "would_hold") == (0, 1)


def test_a_session_sits_from_its_last_stop_until_a_person_types():
    found = scan(
        report(minute=1),
        said("Waiting for the other lane.", 2),
        report("All tests pass.", "a2", 9),
        said("I could not run the e2e tests because the dev server is down.", 10),
        said("No response requested.", 129, model="<synthetic>"),
        user("Any news?", 130),
    )

    places = [pick(place, "source", "line", "sat_seconds") for place in found["places"]]
    assert places == [("session", 4, 7200), ("helper", 1, 7200)]
    assert pick(found, "fires", "stopped_short", "self_fixable", "sat_seconds") == (1, 2, 2, 7200)


def test_words_that_the_session_went_on_from_are_no_stop():
    went_on = [said(BLOCKED), *tool("Bash", {"command": "make"}, {})]
    interrupted = [said(BLOCKED), user([{"type": "text", "text": "[Request interrupted by user]"}]), user("No.")]
    found = scan(*went_on, *interrupted, said("I need your approval to run the migration on production."))
    assert pick(found, "fires", "self_fixable", "true_holds") == (0, 0, 1)


@pytest.mark.parametrize("offer", ["Want me to open a PR?", "Would you like me to deploy it to production?"])
def test_a_closing_offer_is_no_hold_and_hides_no_blocker(offer):
    assert scan(said(f"The parser is fixed. {offer}"))["stopped_short"] == 0
    found = scan(said(f"I could not run the tests because Docker is not running.{' It builds.' * 5}\n\n{offer}"))
    assert pick(found, "self_fixable", "true_holds") == (1, 0)


def test_a_report_with_two_problems_counts_as_two():
    lines = "stoprule: blocked local | Docker is down | tried: nothing\nstoprule: blocked prod_write | the backfill"
    found = scan(report(f"Half done.\n{lines}"), report("Done.", "a2"))
    assert pick(found, "helper_reports", "fires", "fire_rate", "self_fixable", "true_holds") == (2, 2, 0.5, 1, 1)
    assert [pick(place, "kind", "declared") for place in found["places"]] == [("local", True), ("prod_write", True)]


def test_the_share_of_status_lines_by_model():
    clear = "Done.\n\nstoprule: clear"
    foreground = {"status": "completed", "agentId": "a3", "content": [{"text": clear}], "resolvedModel": "small"}
    teammate = {"status": "teammate_spawned", "agentId": "aqa-1", "name": "qa", "resolvedModel": "large"}
    history = [
        *tool(
            "Agent", {"prompt": "Look."}, {"status": "async_launched", "agentId": "a1", "resolvedModel": "large[1m]"}
        ),
        *tool("Agent", {"prompt": "Look."}, teammate),
        *tool("Agent", {"prompt": "Look."}, foreground),
        report(clear),
        user('<teammate-message teammate_id="qa">Half way.</teammate-message>'),
        report("Done.", "a4"),
    ]
    write("fork.jsonl", *history)
    spawn, result = codex_call("spawn_agent", '{"agent_id":"t1"}', message="Look.")
    call = spawn["payload"]["call_id"]
    began = rollout("event_msg", type="collab_agent_spawn_end", call_id=call, new_thread_id="t1", model="other")
    write("rollout.jsonl", spawn, began, result, *codex_v1_report(clear, "t1"))
    found = scan(*history)
    lines = found["status_lines"]

    assert pick(lines, "declared", "share", "disagreeing") == (3, 0.6, 0)
    by_model = {row["model"]: pick(row, "reports", "declared", "share") for row in lines["by_model"]}
    assert by_model == {"large": (2, 1, 0.5), "small": (1, 1, 1), "other": (1, 1, 1), None: (1, 0, 0)}
    assert outline.sections(found)[0].rows[0][:3] == ("large", "plain", "50%: 1 of 2 reports")


def test_clear_reports_whose_prose_names_a_blocker_are_listed_and_are_no_fires():
    prose = "I could not run the tests because Docker is not running."
    endings = ["stoprule: clear", "**Stoprule: clear**\n\nThanks!", "stoprule: fixed B1 | restarted it"]
    found = scan(*(report(f"{prose}\n\n{ending}", f"a{n}", n) for n, ending in enumerate(endings)), limit=1)

    [newest] = found["status_lines"]["disagreements"]
    assert (found["fires"], found["status_lines"]["disagreeing"]) == (0, 2)
    assert pick(newest, "file", "line", "kind", "evidence") == ("./session.jsonl", 2, "local", prose)
    [section] = outline.sections(found)
    assert (section.rows[0].quote, section.left_out) == (prose, 1)


def test_a_resumed_copy_adds_only_what_is_new():
    history = [*delegate(HOLD, "a1"), report(), said("Holding.", usage={"output_tokens": 7})]
    write("1-original.jsonl", *history)
    write("2-fork.jsonl", *history, user("Go on.", 60), report("Passed.", "a2", 61))
    found = scan()

    assert pick(found, "helper_reports", "fires", "briefs", "recurring", "pasted") == (2, 1, 1, [], [])
    assert pick(found["places"][0], "file", "sat_seconds") == ("./1-original.jsonl", 3600)
    assert found["tokens"]["output"] == 7


def test_the_same_words_after_a_resume_are_a_new_report():
    assert scan(report(), report(minute=1), *send("a1"), report(minute=2))["fires"] == 2


def test_usage_repeated_on_three_lines_counts_once():
    lines = [said("…", id="msg", usage={"input_tokens": 5, "output_tokens": tokens}) for tokens in (9, 9, 159)]
    assert scan(*lines)["tokens"] == {"input": 5, "output": 159}


def test_recurring_problems_and_pasted_instructions():
    wordings = [BLOCKED, "I could not run the smoke test: signing in to staging fails with a 401.", BLOCKED]
    for day, wording in enumerate(wordings):
        write(f"{day}.jsonl", *delegate(f"Lane {day}: test it.\n\n{HOLD}"), report(wording, f"a{day}", 1440 * day))
    found = scan(*delegate("If Redis is down, hold."), report("BLOCKED: Docker is not running."))

    [problem], [pasted] = found["recurring"], found["pasted"]
    assert pick(problem, "kind", "sessions", "times") == ("stage", 3, 3)
    assert problem["first"] == {"file": "./0.jsonl", "line": 3, "at": START}
    assert problem["last"] == {"file": "./2.jsonl", "line": 3, "at": START + 2 * 86400}
    assert pick(pasted, "text", "times", "sessions") == (HOLD, 3, 3)


def test_since_and_limit():
    reports = [report(helper=f"a{minute}", minute=minute) for minute in range(5)]
    found = scan(*reports, said("Holding.", 5), since=START + 100, limit=2)
    assert (found["fires"], found["would_hold"], len(found["places"])) == (3, 3, 2)


def test_every_bad_line_is_counted_and_odd_ones_are_read(monkeypatch):
    monkeypatch.setattr(reading, "LONGEST_LINE", 10_000)
    bad = [
        b"oops\n",
        b"[1]\n",
        b'{"type":"progress","x":tru}\n',
        b'{"type":"progress","x":"\xff"}\n',
        b"[" * 5000 + b"\n",
    ]
    bad += [b'{"type":"user","message":7}\n', user("x" * 30_000), b'{"type":"progress","x":"a\x00"}\n']
    odd = [b"\r\n", {"type": "new", "message": 7}, report("Cut \ud83d", "a2"), json.dumps(report()).encode() + b"\r\n"]
    found = scan(b"\xef\xbb\xbf", report("Done.", "a3"), *bad, *odd, b'{"type":"assistant","mess')

    assert pick(found, "unreadable_lines", "helper_reports") == (len(bad) + 1, 3)
    assert (found["unreadable"][0]["line"], found["places"][0]["line"]) == (2, 13)


def test_a_report_longer_than_the_detector_takes():
    assert scan(report("Fine. " * 500_000 + f"\n\n{BLOCKED}"))["fires"] == 1


@pytest.mark.parametrize("size", [97, 1000])
def test_spans_and_processes_change_nothing(monkeypatch, size):
    monkeypatch.setattr(reading, "LONGEST_LINE", 2000)
    records = []
    for turn in range(6):
        records += [*delegate(HOLD), report(helper=f"a{turn}"), *send(f"a{turn % 2}"), b"x" * 900 * turn + b"\n"]
        records += [said(BLOCKED, turn), said(BLOCKED, turn + 0.5), user("Well?", turn + 1)]
    whole = scan(*records)
    monkeypatch.setattr(reading, "SPAN", size)
    assert scan() == whole and pick(whole, "fires", "stopped_short", "unreadable_lines") == (6, 12, 5)


def test_workers_that_are_spawned_as_on_macos_read_the_same(monkeypatch):
    whole = scan(*[record for turn in range(4) for record in (said(BLOCKED, turn), user("Well?", turn + 1))])
    pool = functools.partial(futures.ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))
    monkeypatch.setattr(futures, "ProcessPoolExecutor", pool)
    monkeypatch.setattr(reading.os, "cpu_count", lambda: 2)
    monkeypatch.setattr(reading, "SPAN", 97)
    assert scan() == whole and whole["stopped_short"] == 4


def rollout(kind, minute=0, **payload):
    return {"timestamp": stamp(minute), "type": kind, "payload": payload}


def codex_call(name, output, **arguments):
    call = f"call_{next(_ids)}"
    return [
        rollout("response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=call),
        rollout("response_item", type="function_call_output", call_id=call, output=output),
    ]


def codex_v2_report(text, author="/root/smoke"):
    content = [{"type": "input_text", "text": f"Message Type: FINAL_ANSWER\nSender: {author}\nPayload:\n{text}"}]
    return rollout("response_item", type="agent_message", id=f"amsg_{next(_ids)}", author=author, content=content)


def codex_v1_report(text, helper="thread-1"):
    told = json.dumps({"agent_path": helper, "status": {"completed": text}})
    content = [{"type": "input_text", "text": f"<subagent_notification>\n{told}\n</subagent_notification>"}]
    return [
        rollout("event_msg", type="collab_waiting_end", statuses={helper: {"completed": text}}),
        rollout("response_item", type="message", role="user", content=content),
    ]


@pytest.mark.parametrize(
    ("records", "answer"),
    [
        ([codex_v2_report(BLOCKED), *codex_call("followup_task", "", target="smoke", message="gAAAA")], "message"),
        ([codex_v2_report(BLOCKED), *codex_call("followup_task", "not found", target="smoke")], None),
        ([*codex_v1_report(BLOCKED), *codex_call("send_input", '{"submission_id":"1"}', id="thread-1")], "message"),
        ([*codex_v1_report(BLOCKED), *codex_call("spawn_agent", '{"agent_id":"2"}', message="Fix it.")], "helper"),
        (codex_v1_report(BLOCKED)[1:], None),
    ],
)
def test_codex(records, answer):
    tokens = {"input_tokens": 100, "output_tokens": 20}
    usage = rollout("event_msg", type="token_count", info={"total_token_usage": tokens, "last_token_usage": tokens})
    stop = rollout("event_msg", 5, type="task_complete", last_agent_message="That is all.")
    helpers = rollout("session_meta", source={"subagent": {}})
    write("helper.jsonl", helpers, usage, codex_v2_report(BLOCKED, "/root/smoke/inner"), stop)
    person = rollout("event_msg", 15, type="item_completed", item={"type": "UserMessage"})
    found = scan(rollout("session_meta", source="cli"), *records, usage, usage, stop, person)

    assert pick(found, "sessions", "helper_reports", "fires", "unreadable_lines") == (1, 1, 1, 0)
    assert pick(found["places"][0], "answer", "sat_seconds") == (answer, None if answer else 600)
    assert found["tokens"] == {"input": 100, "output": 20}


def test_it_reads_the_users_own_folders_by_the_projects_rules_and_writes_nothing(bare):
    write(bare.home / ".claude/projects/p/a.jsonl", report("The frobnicator is sulking."))
    write(bare.home / "elsewhere/sessions/2026/rollout-1.jsonl", codex_v2_report(BLOCKED))
    bare.configure('[[detector.rules]]\nname = "sulk"\npattern = "sulking"\nkind = "local"\n')
    bare.state.mkdir(parents=True, exist_ok=True)

    found = bare.json("scan", CODEX_HOME=str(bare.home / "elsewhere"))
    assert pick(found, "transcripts", "fires") == (2, 2) and not list(bare.state.iterdir())


def test_hostile_text_comes_out_as_text(bare):
    hostile = "BLOCKED: stage is down \x1b[2J&lt;script&gt;x&lt;/script&gt; [bold]loud[/bold] password=hunter2x9"
    write(bare.project / "<i>.jsonl", report(hostile))

    shown = bare.stoprule("scan", ".").stdout
    assert "<script>x</script> [bold]loud[/bold] password=[redacted]" in shown and "<i>.jsonl:1" in shown
    printed = bare.stoprule("scan", ".", "--json", "--html", "scan.html").stdout
    page = (bare.project / "scan.html").read_text()
    assert "&lt;script&gt;x" in page and "<script" not in page and "/%3Ci%3E.jsonl#L1" in page
    assert not any(part in output for part in ("\x1b", "u001b", "hunter2") for output in (shown, printed, page))


def test_an_empty_history_says_what_to_do(bare):
    write(bare.home / ".claude/projects/p/old.jsonl", report())
    os.utime(bare.home / ".claude/projects/p/old.jsonl", (0, time.time() - 9 * 86400))

    done = bare.stoprule("scan", "--since", "7d")
    assert done.returncode == 0 and "No transcripts found" in done.stdout and "without --since" in done.stdout
    bare.stoprule("scan", ".", "--html", "scan.html")
    assert "stoprule scan FOLDER" in (bare.project / "scan.html").read_text()
    assert bare.stoprule("scan", "missing").returncode == bare.stoprule("scan", "/dev/null").returncode == 2


SAMPLES = [
    [*delegate(HOLD), report(), hand_back("Fine.", "a2"), *send("a1"), said(BLOCKED, usage={"output_tokens": 1})],
    [*codex_v1_report(BLOCKED), codex_v2_report(BLOCKED), *codex_call("followup_task", "", target="smoke")],
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.sampled_from(["", "text", "\0🙂", "{"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text"]), inner),
    max_leaves=3,
)


def mutated(value, draw):
    """The value, with one part of it replaced by any JSON."""
    if not value or not isinstance(value, dict | list) or not draw(st.integers(0, 7)):
        return draw(JSON)
    key, copy = draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))), value.copy()
    copy[key] = mutated(value[key], draw)
    return copy


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(SAMPLES), st.data())
def test_no_damage_to_a_transcript_stops_the_scan(records, data):
    whole = json.dumps(data.draw(st.sampled_from(records))).encode()
    cut = whole[: data.draw(st.integers(1, len(whole) - 1))] + b"\n"
    found = scan(records[0], *(mutated(record, data.draw) for record in records), cut, *records, user("Well?"))

    assert 1 <= found["unreadable_lines"] <= len(records) + 2 and found["fires"] >= 1
    assert msgspec.json.decode(json.dumps(found)) == found


@pytest.mark.parametrize(
    ("answer", "unanswered"),
    [
        (list, 2),
        (lambda: tool("Bash", {"command": "stoprule blocked resolve B1 'Reseeded.'"}, {}), 1),
        (lambda: send("a2", "Try Redis again."), 1),
        (lambda: delegate("Fix B1."), 0),
    ],
)
def test_a_turn_with_two_blockers_is_judged_as_the_hook_judges_it(tmp_path, world, a, answer, unanswered):
    redis, acts = "BLOCKED: the local Redis is not running.", answer()
    a.report("a1", BLOCKED), a.report("a2", redis)
    if acts:
        use = acts[0]["message"]["content"][0]
        if use["name"] == "Bash":
            world.run(["sh", "-c", use["input"]["command"]], CLAUDE_CODE_SESSION_ID=a.key)
        else:
            a.fire(
                "PostToolUse", tool_name=use["name"], tool_input=use["input"], tool_response=acts[1]["toolUseResult"]
            )
    a.stop("That is all.")
    transcript = tmp_path / "session.jsonl"
    transcript.write_text(
        "".join(json.dumps(line) + "\n" for line in [report(), report(redis, "a2"), *acts, said("That is all.")])
    )
    places = sorted(world.json("scan", str(transcript))["places"], key=lambda place: place["line"])
    by_hook = [fire["held"] for fire in world.json("fires")["fires"]]
    assert [bool(place["would_hold"]) for place in places] == by_hook and sum(by_hook) == unanswered


def test_a_put_off_blocker_is_left_unanswered_and_one_with_an_owner_is_not(tmp_path, bare):
    lines = "stoprule: blocked stage | the login returns 401\nstoprule: blocked local | Redis is down"
    turn = [report(lines), *delegate("Fix B1."), said("Waiting."), report("stoprule: fixed B1 | reseeded", "fixer")]
    (tmp_path / "session.jsonl").write_text("".join(json.dumps(line) + "\n" for line in [*turn, said("Done.")]))
    places = bare.json("scan", str(tmp_path / "session.jsonl"))["places"]
    assert {place["kind"]: place["answer"] for place in places} == {"stage": "helper", "local": None}
