"""What the page's forms do. Each calls the use case of its command, and answers with a sentence."""

from __future__ import annotations

from collections.abc import Callable
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from stoprule import review
from stoprule.core.records import Author
from stoprule.detect.redact import inert, safe_known
from stoprule.errors import BadInput, Refusal
from stoprule.messages.commands import delivered
from stoprule.messages.run import by_whom, next_command, resume_command
from stoprule.service import answers, redo, runs
from stoprule.store.db import Store
from stoprule.text import quoted
from stoprule.web.pages import opened, run_in

_LONGEST = 4000  # characters, as on the command line
Form = dict[str, str]


def answer(store: Store, request: Request, form: Form, by: Author) -> list[str]:
    if not (key := request.path_params["hold"]) < 2**63 or not (question := store.questions.get(key)):
        raise Refusal("There is no such question.")
    if question.state != "open":
        how = f"was already answered by {by_whom(question.author)}" if question.author else "has closed"
        raise Refusal(f"{question.label} {how}: {quoted(question.answer or '')}. Your answer was not sent.")
    return [f"{question.label} is answered.", *_heard(store, answers.answer(store, question, _text(form), by))]


def tell(store: Store, request: Request, form: Form, by: Author) -> list[str]:
    run = to = run_in(request, store)
    if name := request.path_params.get("unit"):
        if (unit := review.of(store, run).unit(name)).state != "parked":
            raise Refusal(f"Unit {unit.id} is no longer parked, so your message was not sent.")
        to = store.runs[unit.runs[-1]]
    return [f"The message is with run {run.name}.", *_heard(store, answers.tell(store, to, _text(form), by))]


def pause(store: Store, request: Request, form: Form, by: Author) -> list[str]:
    run = runs.pause(store, run_in(request, store), None, None)
    return [f"Run {run.name} is {run.shown_state}. To go on, run `{resume_command(run)}`."]


def cancel(store: Store, request: Request, form: Form, by: Author) -> list[str]:
    run, kept = runs.cancel(store, run_in(request, store))
    return [f"Run {run.name} is cancelled.", *kept]


def reopen(store: Store, request: Request, form: Form, by: Author) -> list[str]:
    run, reverts = run_in(request, store), "revert" in form
    if (unit := review.of(store, run).unit(request.path_params["unit"])).title.split() != form.get("title", "").split():
        raise Refusal(f"The plan has changed, and unit {unit.id} is now another; nothing was done.")
    return [redo.reopen(store, run, unit.number, _text(form, may_be_empty=reverts), reverts, by)]


def _text(form: Form, may_be_empty: bool = False) -> str:
    text = inert(form.get("text", "").replace("\r\n", "\n")).strip()
    if not (text or may_be_empty) or len(text) > _LONGEST:
        raise BadInput(f"Write between 1 and {_LONGEST:,} characters.")
    return text


def _heard(store: Store, delivery: answers.Delivery) -> list[str]:
    commands = [next_command(run, store.budgets[run.family], store.now) for run in delivery.runs]
    return [delivery.advice] if delivery.advice else delivered(delivery.heard, delivery.runs, commands)


def _route(path: str, action: Callable[[Store, Request, Form, Author], list[str]]) -> Route:
    def act(request: Request, form: Form) -> Response:
        with opened() as store:
            lines = action(store, request, form, Author(name=request.app.state.person, route="web"))
        if safe_known(text := form.get("text", "").replace("\r\n", "\n")) != inert(text):
            lines.append("Part of your text looks like a secret and was replaced by [redacted].")
        return PlainTextResponse(inert("\n".join(lines)))

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(act, request, dict(parse_qsl((await request.body()).decode(errors="replace"))))

    return Route(path, endpoint, methods=["POST"])


ROUTES = [
    _route("/questions/{hold:int}/answer", answer),
    _route("/runs/{run:int}/tell", tell),
    _route("/runs/{run:int}/pause", pause),
    _route("/runs/{run:int}/cancel", cancel),
    _route("/runs/{run:int}/units/{unit}/tell", tell),
    _route("/runs/{run:int}/units/{unit}/redo", reopen),
]
