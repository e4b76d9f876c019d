"""Users' own patterns are screened when the config is read. A time limit catches what the screening misses."""

from __future__ import annotations

import signal

from stoprule.config.settings import Settings
from stoprule.detect.classify import Finding, classify
from stoprule.detect.custom import CustomRule
from stoprule.errors import BadInput

SECONDS = 3.0


def judge_with_custom_rules(text: str, settings: Settings) -> Finding:
    def give_up(*_: object) -> None:
        names = ", ".join(rule["name"] for rule in settings.rules)
        raise BadInput(f"The config's detector rules ({names}) took over {SECONDS:g} seconds; simplify their patterns.")

    earlier = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    try:
        return classify(text, settings.rules_off, [CustomRule(**rule) for rule in settings.rules])
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
