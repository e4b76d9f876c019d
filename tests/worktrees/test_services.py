import os
import shlex
import signal
import socket
import sys
import time

import pytest

from stoprule.worktrees import SetupFailed

SERVE = """
import os, socket
server = socket.create_server(("127.0.0.1", int(os.environ["STOPRULE_PORT"])))
while True:
    with server.accept()[0] as client:
        client.sendall(f"{os.getpid()} {os.environ['STOPRULE_UNIT']}".encode())
"""
SERVER = f"{sys.executable} -c {shlex.quote(SERVE)}"


def ask(tree):
    with socket.create_connection(("127.0.0.1", int(tree.environment["STOPRULE_PORT"]))) as client:
        return client.recv(100).decode().split()


@pytest.mark.parametrize("command", [SERVER, f"{SERVER} &"], ids=["foreground", "background"])
def test_a_service_listens_when_ready_lasts_for_its_unit_and_ends_with_it(shop, command):
    pool = shop.pool(services={"web": command})
    for unit in ("one", "two"):
        pool.ready(tree := pool.take("main", unit), {"STOPRULE_UNIT": unit})
        pid, title = ask(tree)
        pool.ready(tree, {"STOPRULE_UNIT": unit})
        assert ask(tree) == [pid, unit] and title == unit and sum(shop.groups.values()) == 1
        (pool.give_back if unit == "one" else pool.rest)(tree)
        assert not shop.world.is_alive(pid) and not any(shop.groups.values())


def test_a_service_that_dies_is_started_again_by_itself_and_is_up_after_ready(shop):
    pool = shop.pool(services={"web": f"exec {SERVER}"})
    pool.ready(tree := pool.take("main", None), {"STOPRULE_UNIT": "one"})
    os.kill(int(first := ask(tree)[0]), signal.SIGKILL)
    deadline = time.monotonic() + 60
    while len(shop.groups) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
    assert len(shop.groups) == 2
    pool.ready(tree, {"STOPRULE_UNIT": "one"})
    os.kill(int(second := ask(tree)[0]), signal.SIGKILL)
    while shop.world.is_alive(second):
        time.sleep(0.02)
    pool.ready(tree, {"STOPRULE_UNIT": "one"})
    assert ask(tree)[0] not in (first, second)


def test_a_service_that_has_never_worked_fails_with_its_output(shop):
    pool = shop.pool(services={"web": "echo no port $STOPRULE_PORT; exit 3"})
    with pytest.raises(SetupFailed, match=r"The service web .* exited 3:\nno port 2"):
        pool.ready(pool.take("main", None), {})


def test_a_service_that_a_unit_has_broken_is_left_to_the_checks(shop):
    pool = shop.pool(services={"web": f"test -e broken && exit 3; {SERVER}"})
    pool.ready(pool.take("main", None), {"STOPRULE_UNIT": "one"})
    shop.write({"broken": ""}, tree := pool.take("main", None))
    pool.ready(tree, {"STOPRULE_UNIT": "two"})
    assert "web exited 3" in shop.told[0]


def test_a_port_that_another_program_has_taken_meanwhile_is_given_up(shop):
    tree = (pool := shop.pool()).take("main", None)
    pool.close()
    with socket.create_server(("127.0.0.1", int(port := tree.environment["STOPRULE_PORT"]) + 9)):
        assert shop.pool().adopt(tree.root).environment["STOPRULE_PORT"] != port
