"""The hook's entry point and its one fail-open boundary. Installed guards call `main`, so it keeps this name."""

import gc
import os
import sys

from stoprule import limits
from stoprule.config.settings import switched_off
from stoprule.core.host_events import HostEvent, Reply
from stoprule.errors import BadInput, Refusal
from stoprule.hook import sqlite
from stoprule.light import json
from stoprule.record import Any


def main() -> None:
    """Answer one event and exit 0, whatever happens: hosts read other exit codes as "block"."""
    gc.disable()  # the process is too short-lived to need it
    try:
        if not switched_off():
            _answer_stdin(sys.argv[1:])
    except BrokenPipeError:
        pass  # the host has gone
    except BaseException as error:
        record_fault(error)
    finally:
        os._exit(0)  # tearing the interpreter down takes longer than a held stop


def _answer_stdin(arguments: list[str]) -> None:
    options = _options(arguments)
    data = sys.stdin.buffer.read(limits.PAYLOAD + 1)
    if len(data) > limits.PAYLOAD:
        raise BadInput(f"A payload was larger than the limit of {limits.PAYLOAD // limits.MB} MB, and was ignored.")
    payload = json.loads(data)
    if options["--event"]:
        payload.setdefault("hook_event_name", options["--event"])
    if output := answer(options["--host"], payload, options["--via"], data, is_last=True):
        print(json.dumps(output), flush=True)


def answer(
    host: str, payload: dict[str, Any], via: str = "", data: bytes = b"", is_last: bool = False
) -> dict[str, Any]:
    """The host's output for one payload. With `is_last` the process is about to exit."""
    from stoprule import hosts
    from stoprule.system import git

    adapter = hosts.adapter(host)
    if not (events := adapter.parse(payload)):
        return {}
    try:
        if is_last and events[0].kind == "stop":
            git.expect_head(events[0].cwd)
        return adapter.render(payload, _handle(events, via, data, is_last))
    except Exception as error:
        _tell_of(error, events[0])
        raise


def _handle(events: list[HostEvent], via: str, data: bytes, is_last: bool) -> Reply:
    if is_last:
        sqlite.load()
    from stoprule.hook import dispatch
    from stoprule.store import markers
    from stoprule.store.db import Store, is_locked
    from stoprule.text import digest

    store = None
    try:
        store = Store(patience=2)
        return dispatch.handle(store, events, via, digest(data.strip()))
    except Exception as error:
        if is_locked(error) and dispatch.can_wait(events):
            return dispatch.keep(events)
        raise
    finally:
        if store:
            store.abandon() if is_last else store.close()
        if markers.spooled():
            from stoprule.service import outbox

            outbox.wake_notifier_without_store()


def _tell_of(error: Exception, event: HostEvent) -> None:
    """Notify the user that a fault lets a run's owner stop. A config error has its own notification."""
    from stoprule.detect.redact import safe
    from stoprule.service import outbox
    from stoprule.store import markers

    if not isinstance(error, BadInput) and markers.stops_matter(event.session):
        outbox.tell_of_a_fault(event.session, event.cwd, safe(_described(error))[:600], event.kind == "stop")


def _described(error: BaseException) -> str:
    return str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"


def _options(arguments: list[str]) -> dict[str, str]:
    """argparse exits 2 on a mistake, which would hold the stop."""
    options = {"--host": "claude", "--via": "", "--event": ""}
    words = [word for argument in arguments for word in argument.split("=", 1)]
    given = dict(zip(words[::2], words[1::2], strict=False))
    if len(words) % 2 or not given.keys() <= options.keys():
        raise BadInput(f"The hook does not understand `{' '.join(arguments)}`; run `stoprule doctor --fix`.")
    return options | given


def record_fault(error: BaseException) -> None:
    from stoprule.store import faults

    try:
        faults.record(_described(error))
        if faults.is_damage(error):
            faults.set_aside()
    except OSError:
        pass  # the state folder may be what failed
