"""The scripted model: it finds the script that a call belongs to, and plays that script's next step."""

import json
import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from stoprule.testing.hosts.base import Block, Call, Host, Reply
from stoprule.testing.result import MAIN, SIDE, UNSCRIPTED, Request, Traffic, Turn
from stoprule.testing.script import Action, Asked, Condition, Delegate, Message, Script, ScriptError, say

EXHAUSTED = "(the script has run out)"


class Model:
    def __init__(self, host: Host, scripts: Mapping[str, Script]) -> None:
        self.host = host
        self.log: list[Request] = []
        self.faults: list[str] = []
        self._scripts = {key: deque(script) for key, script in scripts.items()}
        self._helper_keys = scripts.keys() - {MAIN, SIDE, UNSCRIPTED}
        self._briefs: list[str] = []
        self._addresses: dict[str, str] = {}
        self._lock = threading.Lock()

    def reply(self, call: Call) -> Reply:
        if stock := self.host.stock_reply(call):
            return stock
        turns = self.host.turns(call)
        with self._lock:
            key = self._route(call, turns)
            self.log.append(Request(key, turns, call.headers, call.body))
            script = self._scripts.get(key)
            step = script.popleft() if script else say(EXHAUSTED)
        if step.after:
            self.wait_for(step.after)
        time.sleep(step.delay)
        if failure := step.failure:
            headers = {**self.host.error_headers, **failure.headers}
            return Reply(json.dumps(self.host.error(failure)), status=failure.status, headers=headers)
        blocks = [block for action in step.actions for block in self._play(action, call)]
        return self.host.answer(blocks, step.usage, call)

    def wait_for(self, condition: Condition) -> None:
        deadline = time.monotonic() + condition.timeout
        while not condition.met(Traffic(self.log)):
            if time.monotonic() > deadline:
                raise ScriptError(f"waited in vain for {condition}")
            time.sleep(0.02)

    def _route(self, call: Call, turns: list[Turn]) -> str:
        if self.host.is_side(call):
            return SIDE
        address = self.host.helper(call)
        if address is None:
            return MAIN
        opening = "\n".join(turn.text for turn in takewhile(lambda turn: not turn.by_model, turns))
        # Hosts and hooks put text round a brief, and a key may happen to occur there too.
        brief = max((brief for brief in self._briefs if brief in opening), key=len, default=opening)
        found = (key for key in self._helper_keys if key in brief)
        key = min(found, key=lambda key: (brief.index(key), -len(key)), default=UNSCRIPTED)
        self._addresses[key] = address
        return key

    def _play(self, action: Action, call: Call) -> list[Block]:
        if isinstance(action, Delegate):
            self._briefs.append(action.brief)
        if isinstance(action, Message) and action.to in self._helper_keys:
            self.wait_for(Asked(action.to))  # a helper's address is known from its first call
            action = replace(action, to=self._addresses[action.to])
        return self.host.blocks(action, call)
