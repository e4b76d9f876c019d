"""Each page, made whole on the server. The browser's script only fetches it again and swaps in what differs."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from stoprule import review
from stoprule.core.records import UNFINISHED, Run
from stoprule.detect.redact import inert
from stoprule.errors import Refusal
from stoprule.reports import page, retro
from stoprule.reports.retro import html as retro_html
from stoprule.reports.retro import stories
from stoprule.review import details, html, timeline
from stoprule.service import outbox, status
from stoprule.store.db import Store

_ENDED_RUNS = 20  # on the first page
_FILES = {"page.css": "text/css", "live.js": "text/javascript"}


@contextlib.contextmanager
def opened() -> Iterator[Store]:
    """Each request opens its own store, since requests run in threads."""
    with contextlib.closing(Store()) as store:
        status.catch_up(store)
        yield store
        outbox.wake_notifier(store)


def run_in(request: Request, store: Store) -> Run:
    if not (key := request.path_params["run"]) < 2**63 or not (run := store.runs.get(key)):
        raise Refusal("There is no such run; it may have been pruned.")
    return store.runs.shown(run)


def home(request: Request) -> Response:
    with opened() as store:
        recent = store.runs.recent(None, store.now - status.RECENT)[::-1]
        ended = [run for run in recent if run.state not in UNFINISHED][:_ENDED_RUNS]
        reviews = [review.of(store, run) for run in recent if run.state in UNFINISHED]
        reviews += [_ended(run.id, run.version, store.now // 30) for run in ended]
        askers = {
            asked.id: (it, unit) for it in reviews for unit in (None, *it.units) for asked in (unit or it).questions
        }
        asked = [
            (review.question(it), it.project, *askers.get(it.label, (None, None))) for it in store.questions.open()
        ]
        return _page(request, store, "home.html", reviews=reviews, asked=asked)


@functools.lru_cache(maxsize=2 * _ENDED_RUNS)
def _ended(key: int, version: int, half_minute: float) -> review.Review:
    """Cached, since the first page is rendered at every change and an ended run rarely changes."""
    with contextlib.closing(Store()) as store:
        return review.of(store, store.runs[key])


def one_run(request: Request) -> Response:
    with opened() as store:
        found = review.of(store, run_in(request, store))
        return _page(request, store, "review.html", review=found, timeline=timeline.of(store, found))


def one_unit(request: Request) -> Response:
    with opened() as store:
        found = review.of(store, run := run_in(request, store))
        unit = found.unit(request.path_params["unit"])
        lanes = [lane for lane in timeline.of(store, found).lanes if lane.unit is unit]
        return _page(
            request, store, "unit.html", review=found, unit=unit, changes=details.changes(run, unit), lanes=lanes
        )


def last_week(request: Request) -> Response:
    with opened() as store:
        week = retro.build(stories.of_store(store, None), store.now, status.RECENT)
        return _page(request, store, "retro.html", **retro_html.values(week))


def file(request: Request) -> Response:
    name = request.url.path.lstrip("/")
    return Response(page.render(name), media_type=_FILES[name])


def refused(request: Request, error: Exception) -> Response:
    words = str(error) if isinstance(error, Refusal) else f"The store cannot be used ({error}); try again."
    return PlainTextResponse(
        inert(words), 409 if request.method == "POST" else 404 if isinstance(error, Refusal) else 503
    )


def _page(request: Request, store: Store, template: str, **values: object) -> Response:
    def link(*parts: object) -> str:
        return f"/{'/'.join(map(str, parts))}?{urlencode({'key': request.query_params['key']})}"

    live = {"link": link, "now": store.now, "open_questions": len(store.questions.open()), "folder": os.path.basename}
    return HTMLResponse(page.render(template, **html.HELPERS | values | live).encode(errors="replace"))


ROUTES = [
    Route("/", home),
    Route("/runs/{run:int}", one_run),
    Route("/runs/{run:int}/units/{unit}", one_unit),
    Route("/retro", last_week),
    *(Route(f"/{name}", file) for name in _FILES),
]
