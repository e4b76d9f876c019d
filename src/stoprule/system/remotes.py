"""Where a project comes from. One repository has to get one address, whatever short names each person uses for it."""

import functools
import os
import re
import subprocess

from stoprule.system import git

_HOST = re.compile(r"(?P<before>(?:[\w+]+://)?(?:.*@)?)(?P<host>[^/:@]+)[:/]")
_DOMAIN = re.compile(r"([\w-]+\.)+[a-z]{2,}", re.IGNORECASE)
_PORT_443 = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com", "altssh.bitbucket.org": "bitbucket.org"}


def origin(project: str) -> str:
    """The URL of `origin` with aliases resolved, or the one that `git config stoprule.project` gives. May be empty."""
    listing = git.optional(project, "config", "-z", "--get-regexp", r"^(stoprule\.project|remote\.origin\.url)$")
    config = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    if name := config.get("stoprule.project", "").strip():
        return name if ":" in name or name.startswith("/") else f"https://{name}"
    if not (written := config.get("remote.origin.url", "").strip()):
        return ""
    real = _with_real_host(git.optional(project, "remote", "get-url", "origin").strip() or written)
    # A real host name may be redirected to a mirror or an address, but is still the name that the team knows.
    is_rerouted = _DOMAIN.fullmatch(_host(written)) and not (_host(real) and _host(real) in _host(written))
    return written if is_rerouted else real


def _host(url: str) -> str:
    return found["host"].lower() if re.match(r"[^/]+:(?!///)", url) and (found := _HOST.match(url)) else ""


def _with_real_host(url: str) -> str:
    if not (_host(url) and (found := _HOST.match(url)) and re.match(r"(?!\w+://)|ssh://", url)):
        return url
    host = _ssh_host(os.path.expanduser("~/.ssh/config"), found["host"])
    return found["before"] + _PORT_443.get(host, host) + url[found.end("host") :]


@functools.cache
def _ssh_host(config: str, alias: str) -> str:
    """`ssh -G` prints its settings for a host, and connects to nothing."""
    try:
        argv = ["ssh", "-G", "-F", config, "--", alias]
        said = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return alias
    return os.fsdecode(found[1]) if (found := re.search(rb"(?m)^hostname (\S+)", said)) else alias
