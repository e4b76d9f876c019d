import os
import subprocess
from pathlib import Path

import pytest

from stoprule.worktrees.pool import Pool


class Shop:
    """A repository, and pools on it that are closed after the test."""

    def __init__(self, world):
        self.world, self.root, self.pools, self.told, self.groups = world, world.project, [], [], {}

    def pool(self, label="night-1", root=None, setup="", services=None, folder="", seconds=120, in_place=False):
        watch = self.groups.__setitem__
        pool = Pool(
            str(root or self.root), label, setup, services or {}, folder, seconds, in_place, self.told.append, watch
        )
        self.pools.append(pool)
        return pool

    def write(self, files, where=None):
        for name, text in files.items():
            (path := self.path(where) / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def commit(self, files, where=None):
        self.write(files, where)
        self.world.git("add", "--force", "--", *files, cwd=self.path(where))
        return self.sh("git commit -qm Change && git rev-parse HEAD", where)

    def sh(self, command, where=None):
        env = {**os.environ, **getattr(where, "environment", {})}
        done = subprocess.run(command, shell=True, cwd=self.path(where), env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def path(self, where):
        return where if isinstance(where, Path) else Path((where or self).root)


@pytest.fixture
def shop(bare, monkeypatch):
    monkeypatch.setenv("HOME", str(bare.home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    yield (shop := Shop(bare))
    for pool in shop.pools:
        pool.close()
    assert not any(shop.groups.values())
