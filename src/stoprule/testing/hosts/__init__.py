"""One module for each host: its wire format, its throw-away config and its command line."""

from stoprule.testing.hosts.base import Host
from stoprule.testing.hosts.claude import Claude
from stoprule.testing.hosts.codex import Codex
from stoprule.testing.hosts.copilot import Copilot
from stoprule.testing.hosts.gemini import Gemini

HOSTS: dict[str, Host] = {host.name: host for host in (Claude(), Codex(), Gemini(), Copilot())}
