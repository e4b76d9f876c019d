"""Waiting for a file to go, without polling. Python has a module for this on macOS and the BSDs, and none on Linux."""

import os
import select
import sys


def watch(path: str) -> int:
    """A descriptor that becomes readable once the file is removed or replaced, or its folder is moved."""
    paths = (path, os.path.dirname(path))
    if sys.platform == "linux":
        import ctypes

        libc, moved_or_deleted = ctypes.CDLL(None), 0x800 | 0x400  # IN_MOVE_SELF and IN_DELETE_SELF
        if (watcher := int(libc.inotify_init1(os.O_CLOEXEC))) < 0:
            return os.pipe()[0]  # the user has no inotify instance left, so this never becomes readable
        for each in paths:
            libc.inotify_add_watch(watcher, os.fsencode(each), moved_or_deleted)
        return watcher
    else:
        queue, gone = select.kqueue(), select.KQ_NOTE_DELETE | select.KQ_NOTE_RENAME
        for each in paths:
            queue.control([select.kevent(os.open(each, os.O_RDONLY), select.KQ_FILTER_VNODE, fflags=gone)], 0)
        return os.dup(queue.fileno())
