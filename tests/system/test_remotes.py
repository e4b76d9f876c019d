"""One repository is one project for the team, whatever each person's git and ssh call it."""

import shutil

import pytest

from stoprule.store.history import repo_name
from stoprule.team.rows import origin_of

SHOP = "github.com/acme/shop"


@pytest.mark.parametrize(
    ("url", "short", "long"),
    [
        ("gh:acme/shop", "gh:", "git@github.com:"),
        ("work:shop.git", "work:", "https://github.com/acme/"),
        ("acme/shop", "acme/", "https://github.com/acme/"),
        ("https://github.com/acme/shop", "https://github.com/", "https://mirror.example.com/cache/"),
        ("https://github.com/acme/shop", "https://github.com/", "file:///srv/mirror/"),
    ],
)
def test_an_alias_of_gits_is_resolved_and_a_mirror_is_not(bare, url, short, long):
    bare.git("remote", "add", "origin", url)
    bare.git("config", "--global", f"url.{long}.insteadOf", short)
    assert (origin_of(str(bare.project)), repo_name(str(bare.project))) == (SHOP, "acme/shop")


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
@pytest.mark.parametrize(
    ("url", "alias", "host"),
    [
        ("git@work:acme/shop.git", "work", "github.com"),
        ("ssh://git@github.com-work:22/acme/shop", "github.com-work", "github.com"),
        ("work.github.com:acme/shop", "*.github.com", "github.com"),
        ("git@work:acme/shop", "work", "ssh.github.com"),
        ("git@github.com:acme/shop", "github.com", "ssh.github.com"),
        ("git@github.com:acme/shop", "github.com", "192.0.2.1"),
    ],
)
def test_an_alias_of_sshs_is_resolved_and_a_route_to_a_real_host_is_not(bare, url, alias, host):
    (bare.home / ".ssh").mkdir()
    (bare.home / ".ssh/config").write_text(f"Host {alias}\n  HostName {host}\n")
    bare.git("remote", "add", "origin", url)
    assert origin_of(str(bare.project)) == SHOP


@pytest.mark.parametrize("name", [SHOP, "https://GitHub.com/acme/shop.git"])
def test_a_clone_can_be_given_the_projects_name(bare, name):
    assert origin_of(str(bare.project)) == ""
    bare.git("remote", "add", "origin", "https://github.com/ann/fork")
    bare.git("config", "stoprule.project", name)
    assert origin_of(str(bare.project)) == SHOP
