import json
import time

import pytest

from stoprule.service.outbox import NotifierProcess


def until(condition):
    """What the condition gives, once that is something."""
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def notifier_pid(other_than=None):
    return until(lambda: (found := NotifierProcess.running()) and found.pid != other_than and found.pid)


@pytest.fixture
def inbox(bare):
    """Notifications go to a command. The fixture gives those that have arrived, once there are this many."""
    file = bare.home / "inbox"
    file.touch()
    bare.configure("[notify]\ncommand = '''test ! -e down && printf '%s\\n' \"$(cat)\" >> inbox'''\n", user=True)

    def arrived(count=0):
        until(lambda: file.read_text().count("\n") >= count)
        return [json.loads(line) for line in file.read_text().splitlines()]

    return arrived
