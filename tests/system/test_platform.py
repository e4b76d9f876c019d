"""Each macOS branch runs against a stand-in that does what Apple's manuals and source (xnu 11417) say."""

import ctypes
import fcntl
import os
import select
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import threading
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import certifi
import pytest

from stoprule.hosts import lineage
from stoprule.system import locks, platform
from stoprule.system.wake_up import WakeUp, wake

READ, WRITE, VNODE, ADD, CLEAR, EOF, DELETE, RENAME = -1, -2, -4, 0x1, 0x20, 0x8000, 0x1, 0x20


def kevent(ident, filter=READ, flags=ADD, fflags=0):
    return SimpleNamespace(ident=ident, filter=filter, flags=flags, fflags=fflags)


class Kqueue:
    """A filter reports for as long as its condition holds, or with EV_CLEAR once for each change."""

    def __init__(self):
        self.epoll, self.filters = select.epoll(), {}
        self.close, self.fileno = self.epoll.close, self.epoll.fileno

    def control(self, changes, most, seconds=None):
        for change in changes or ():
            assert change.flags & ADD
            self.filters[change.ident] = change
            if change.filter != VNODE:
                wanted = select.EPOLLIN if change.filter == READ else select.EPOLLOUT
                self.epoll.register(change.ident, wanted | (select.EPOLLET if change.flags & CLEAR else 0))
        ended = select.EPOLLHUP | select.EPOLLERR
        events = self.epoll.poll(seconds, most) if most else []
        return [kevent(each, self.filters[each].filter, EOF if what & ended else 0) for each, what in events]


@pytest.fixture
def macos(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("the stand-ins are made of Linux's own calls")
    queues = []
    names = {"FILTER_READ": READ, "FILTER_WRITE": WRITE, "FILTER_VNODE": VNODE, "EV_ADD": ADD, "EV_CLEAR": CLEAR}
    names |= {"EV_EOF": EOF, "NOTE_DELETE": DELETE, "NOTE_RENAME": RENAME}
    stand_in = SimpleNamespace(kevent=kevent, kqueue=lambda: queues.append(Kqueue()) or queues[-1])
    vars(stand_in).update({f"KQ_{name}": value for name, value in names.items()})
    monkeypatch.setattr(platform, "select", stand_in)
    monkeypatch.setattr(platform, "sys", SimpleNamespace(platform="darwin", byteorder=sys.byteorder))
    return queues


@pytest.fixture(params=["this system", "macos"])
def each_system(request):
    if request.param == "macos":
        request.getfixturevalue("macos")


def a_pipe():
    return os.pipe()


def sockets_as_bun_leaves_them():
    host, child = socket.socketpair()
    child.shutdown(socket.SHUT_RD), host.shutdown(socket.SHUT_WR)
    return host.detach(), child.detach()


@pytest.mark.parametrize("connect", [a_pipe, sockets_as_bun_leaves_them])
def test_a_wait_lasts_while_the_host_lives_and_ends_with_it(each_system, connect):
    host, ours = connect()
    with WakeUp.listen("waiter") as wake_up:
        assert platform.wait(0, hang_up=ours) == wake_up.wait(0.01, hang_up=ours) == []
        assert wake("waiter") and wake_up.wait(None, hang_up=ours) == []
        threading.Timer(0.05, os.close, [host]).start()
        assert wake_up.wait(None, hang_up=ours) == platform.wait(0, hang_up=ours) == [ours]
    os.close(ours)


def test_a_wait_says_which_descriptors_are_readable(each_system):
    quiet, loud = os.pipe(), os.pipe()
    os.write(loud[1], b"!")
    assert platform.wait(1e12, [quiet[0], loud[0]]) == [loud[0]]
    assert platform.wait(-5, [quiet[0]]) == []


def test_a_removed_file_is_noticed(tmp_path):
    (file := tmp_path / "pid").touch()
    watcher = platform.watch_for_removal(str(file))
    assert platform.wait(0, [watcher]) == []
    file.unlink()
    assert platform.wait(60, [watcher]) == [watcher]


def test_on_macos_a_file_and_its_folder_are_watched_for_removal(macos, tmp_path):
    (file := tmp_path / "pid").touch()
    platform.watch_for_removal(str(file))
    watched = {
        os.readlink(f"/proc/self/fd/{key}"): (each.filter, each.fflags) for key, each in macos[0].filters.items()
    }
    assert watched == dict.fromkeys([str(file), str(tmp_path)], (VNODE, DELETE | RENAME))


def test_a_processs_arguments_keep_their_spaces():
    argv = [sys.executable, "-c", "print(flush=True); input()", "Application Support", ""]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        parent, arguments = platform.parent_and_arguments(child.pid)
        child.communicate(b"\n")
    assert (parent, arguments[1:]) == (os.getpid(), argv[1:])
    assert platform.parent_and_arguments(child.pid) is None


def test_on_macos_a_host_under_application_support_is_found_with_its_settings(macos, monkeypatch):
    claude = "/Users/ann/Library/Application Support/Claude/claude-code/2.1.358/claude"
    settings = '{"sandbox": {"enabled": true}}'
    # None is a process of root's, such as `login`, whose arguments the kernel refuses.
    table = {os.getppid(): (70, ["/bin/zsh", "-c", "x"]), 70: (60, None), 60: (1, [claude, "--settings", settings])}

    def proc_pidinfo(pid, flavor, _, buffer, size):
        assert (flavor, size) == (13, 64)
        if pid in table:
            ctypes.memmove(buffer, struct.pack("II", pid, table[pid][0]), 8)
        return size * (pid in table)

    def sysctl(name, length, buffer, size, *_):
        assert (name[:2], length) == ([1, 49], 3)
        if not (argv := table[name[2]][1]):
            return -1
        data = struct.pack("i", len(argv)) + "\0".join([argv[0] + "\0\0\0", *argv, "--settings=in-env", ""]).encode()
        ctypes.memmove(buffer, data, len(data))
        size.contents.value = len(data)
        return 0

    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(proc_pidinfo=proc_pidinfo, sysctl=sysctl))
    assert lineage.nearest(["claude"]) == ("claude", 60, [claude, "--settings", settings])
    assert lineage.option("claude", "--settings") == settings
    assert lineage.nearest(["codex"]) is None


def test_on_macos_a_folder_has_one_name_whatever_its_case_or_normal_form(macos, monkeypatch, tmp_path):
    def folded(path):
        return unicodedata.normalize("NFD", str(path)).casefold()

    def get_path(folder, command, buffer):
        assert (command, len(buffer)) == (50, 1024)
        return os.readlink(b"/proc/self/fd/%d" % folder).ljust(1024, b"\0")

    (stored := tmp_path / "Cafe\u0301").mkdir()
    real_open = os.open
    monkeypatch.setattr(
        os, "open", lambda path, *rest: real_open(stored if folded(path) == folded(stored) else path, *rest)
    )
    monkeypatch.setattr(fcntl, "F_GETPATH", 50, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", get_path)
    assert platform.real_path(str(tmp_path / "caf\xe9")) == str(stored)
    assert platform.real_path(str(tmp_path / "caf\xe9/not/yet")) == str(stored / "not/yet")


@pytest.mark.parametrize(("result", "is_cloned"), [(0, True), (-1, False)])
def test_on_macos_a_file_is_cloned_where_the_volume_can(macos, monkeypatch, result, is_cloned):
    calls = []
    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(clonefile=lambda *args: calls.append(args) or result))
    assert (platform.clone_file("from", "to"), calls) == (is_cloned, [(b"from", b"to", 0)])


def test_a_python_with_no_authorities_of_its_own_trusts_certifis(monkeypatch):
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: SimpleNamespace(cafile=None))
    monkeypatch.setattr(os.path, "isfile", lambda _: False)
    assert platform.trusted_certificates() == certifi.where()


@pytest.mark.parametrize("name", ["file", "."])
def test_a_lock_keeps_out_others_until_it_is_closed(name):
    with locks.Lock(name):
        assert locks.is_taken(name) and not locks.if_free(name)
    with locks.Lock(name, shared=True), locks.Lock(name, shared=True):
        assert locks.is_taken(name)
    assert not locks.is_taken(name)


@pytest.mark.parametrize(("verb", "code"), [("status", 1), ("hook", 0)])
def test_on_windows_one_line_points_to_wsl(verb, code):
    script = (
        "import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; from stoprule.__main__ import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, verb], capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert ("WSL" in line, done.returncode) == (True, code)


def test_make_finds_a_python_that_is_new_enough_or_says_that_there_is_none(tmp_path):
    def plan():
        argv = [shutil.which("make"), "-n", "-f", Path(__file__).parents[2] / "Makefile", "demo"]
        return subprocess.run(argv, env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    (tmp_path / "pyproject.toml").touch()
    (stock := tmp_path / "python3").write_text(
        f'#!/bin/sh\n"{sys.executable}" -c "import sys; sys.version_info = 3, 9; $2"'
    )
    stock.chmod(0o755)
    assert (refused := plan()).returncode and "needs Python 3.11 or later" in refused.stderr
    (tmp_path / "python3.12").symlink_to(sys.executable)
    assert plan().stdout.startswith("python3.12 -m venv")
