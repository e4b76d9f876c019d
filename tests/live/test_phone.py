import json
import sys

import pytest

from stoprule.testing.script import Asked, Elsewhere, Exists, say, shell
from tests import ntfy

PORT = 8090  # the namespace is the test's own
IS_ESCALATED = 'stoprule status --json | grep -q \'"state": "escalated"\''


@pytest.mark.services
def test_a_button_on_a_phone_finishes_a_run_whose_session_had_gone_idle(claude_box, service_program):
    box = claude_box
    box.sh("stoprule install --host claude")
    box.write(box.home / ".config/stoprule/config.toml", ntfy.config(f"127.0.0.1:{PORT}"))
    phone = f"cd ~; {sys.executable} -P {ntfy.__file__} {service_program('ntfy')} {PORT} >phone.log 2>&1 &"
    keys = [
        Elsewhere(phone),
        Exists("../listening"),
        "Go.",
        Elsewhere(f"until {IS_ESCALATED}; do sleep 0.2; done; touch ~/idle"),
        Asked("main", 6),
        Exists("../shown.json"),
    ]
    main = [
        shell("stoprule run start login"),
        shell("stoprule blocked raise money 'Buy the SMS plan?' --option 'No, use email.' --option Yes"),
        say("I have asked."),
        say("I need that answer."),
        shell("stoprule run done"),
        say("Done."),
    ]
    result = box.interactive(keys, main=main, linger=60)
    assert result.times_told("from a phone") == 1
    assert [message["title"] for message in json.loads((box.home / "shown.json").read_text())] == [
        "project: H1 needs your decision (money)",
        "project: H1: your answer was delivered",
        "project: run login is done",
    ]
    assert not result.leftovers
