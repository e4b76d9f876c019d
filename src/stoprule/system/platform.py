"""Where macOS differs from Linux. The macOS branches follow Apple's manuals and source, and have not run on a Mac.

These are the same on both, so they need nothing here: `flock`, on a folder too; and `time.monotonic` and the time-outs
of `poll` and `kevent`, which all pause while the machine sleeps. macOS's libraries do not survive a fork
that starts no new program; only `scan` has workers, and Python spawns those there.
"""

from __future__ import annotations

import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_LONGEST_WAIT = 86400  # seconds; `poll` takes its milliseconds as a C int
_KERN_PROCARGS2 = (1, 49)  # from <sys/sysctl.h>
_ARG_MAX = 256 * 1024  # older releases refuse a larger buffer
_SHORT_BSD_INFO = 13  # from <sys/proc_info.h>: 64 bytes, which begin with the process's id and its parent's
_MAXPATHLEN = 1024
_FICLONE = 0x40049409  # from <linux/fs.h>


def wait(seconds: float | None, readable: Sequence[int] = (), hang_up: int | None = None) -> list[int]:
    """Block until one of `readable` is ready, or `hang_up` loses its reader. Returns the ready descriptors."""
    seconds = None if seconds is None else min(max(seconds, 0), _LONGEST_WAIT)
    if sys.platform == "darwin":
        # macOS's `poll` ignores a descriptor with no events asked. A read filter would trigger at once, since Bun (and
        # so Claude Code) shuts that half of a child's stderr. A write filter triggers once, and again at the hang-up.
        changes = [select.kevent(each, select.KQ_FILTER_READ) for each in readable]
        if hang_up is not None:
            changes.append(select.kevent(hang_up, select.KQ_FILTER_WRITE, select.KQ_EV_ADD | select.KQ_EV_CLEAR))
        queue = select.kqueue()
        try:
            queue.control(changes, 0)
            while events := queue.control(None, len(changes), seconds):
                if ready := [each.ident for each in events if each.ident != hang_up or each.flags & select.KQ_EV_EOF]:
                    return ready
            return []
        finally:
            queue.close()
    else:
        poll = select.poll()
        for descriptor in readable:
            poll.register(descriptor, select.POLLIN)
        if hang_up is not None:
            poll.register(hang_up, 0)
        return [each for each, _ in poll.poll(None if seconds is None else seconds * 1000)]


def watch_for_removal(path: str) -> int:
    """A descriptor that becomes readable once the file is removed or replaced, or its folder is moved."""
    paths = (path, os.path.dirname(path))
    if sys.platform == "darwin":
        queue, gone = select.kqueue(), select.KQ_NOTE_DELETE | select.KQ_NOTE_RENAME
        for each in paths:  # the files stay open, since closing one would end its watch
            queue.control([select.kevent(os.open(each, os.O_RDONLY), select.KQ_FILTER_VNODE, fflags=gone)], 0)
        return os.dup(queue.fileno())
    else:
        import ctypes

        libc, moved_or_deleted = ctypes.CDLL(None), 0x800 | 0x400  # IN_MOVE_SELF and IN_DELETE_SELF
        if (watcher := int(libc.inotify_init1(os.O_CLOEXEC))) < 0:
            return os.pipe()[0]  # the user has no inotify instance left, so this never becomes readable
        for each in paths:
            libc.inotify_add_watch(watcher, os.fsencode(each), moved_or_deleted)
        return watcher


def parent_and_arguments(pid: int) -> tuple[int, list[str]] | None:
    """None if the process is gone or hidden. Unreadable arguments, such as another user's, are given as `[""]`."""
    if sys.platform == "darwin":  # `ps` joins the arguments with spaces, which paths there often have too
        import ctypes

        libc, info = ctypes.CDLL(None), (ctypes.c_uint32 * 16)()
        if libc.proc_pidinfo(pid, _SHORT_BSD_INFO, ctypes.c_uint64(0), info, ctypes.sizeof(info)) <= 0:
            return None
        name, size = (ctypes.c_int * 3)(*_KERN_PROCARGS2, pid), ctypes.c_size_t(_ARG_MAX)
        buffer = ctypes.create_string_buffer(_ARG_MAX)
        if libc.sysctl(name, len(name), buffer, ctypes.pointer(size), None, ctypes.c_size_t(0)):
            return info[1], [""]
        # The count of arguments, the program's path with NULs as padding, the arguments, and then the environment.
        count, strings = int.from_bytes(buffer.raw[:4], sys.byteorder), os.fsdecode(buffer.raw[4 : size.value])
        return info[1], strings.partition("\0")[2].lstrip("\0").split("\0")[: max(count, 1)]
    else:
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as arguments:
                parent = int(stat.read().rpartition(b")")[2].split()[1])
                return parent, os.fsdecode(arguments.read()).removesuffix("\0").split("\0")
        except OSError:
            return None


def real_path(path: str) -> str:
    """The canonical path. On macOS, names that differ in case or Unicode normal form are the same file."""
    path = os.path.realpath(path)
    if sys.platform == "darwin":
        import fcntl

        try:
            file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError:
            folder, name = os.path.split(path)
            return os.path.join(real_path(folder), name) if name else path
        try:
            return os.fsdecode(fcntl.fcntl(file, fcntl.F_GETPATH, bytes(_MAXPATHLEN)).partition(b"\0")[0])
        finally:
            os.close(file)
    return path


def clone_file(source: str, target: str) -> bool:
    """Make the new file `target` share the blocks of `source`. If the file system cannot, it may be left empty."""
    if sys.platform == "darwin":
        import ctypes

        return not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0)
    else:
        import fcntl

        with open(source, "rb", buffering=0) as reading, open(target, "xb", buffering=0) as writing:
            try:
                fcntl.ioctl(writing, _FICLONE, reading.fileno())
            except OSError:
                return False
        return True


def trusted_certificates() -> str:
    """The one file of certificate authorities for every connection. Left alone, each library would pick its own.

    macOS keeps its authorities in the keychain, and the Python from python.org has no file of them.
    """
    import ssl

    import certifi

    named = [os.environ.get(name) for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")]
    files = [*named, ssl.get_default_verify_paths().cafile, "/etc/ssl/certs/ca-certificates.crt"]
    return next((file for file in files if file and os.path.isfile(file)), certifi.where())
