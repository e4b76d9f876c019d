"""One module for each host: its wire format, its throw-away config and its command line."""

from stoprule.standin.hosts.base import Host
from stoprule.standin.hosts.claude import Claude
from stoprule.standin.hosts.codex import Codex
from stoprule.standin.hosts.copilot import Copilot
from stoprule.standin.hosts.gemini import Gemini

HOSTS: dict[str, Host] = {host.name: host for host in (Claude(), Codex(), Gemini(), Copilot())}
