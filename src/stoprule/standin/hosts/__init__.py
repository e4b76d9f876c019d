"""One module for each host: its wire format, its throw-away config and its command line."""

from stoprule.standin.hosts.base import Host
from stoprule.standin.hosts.claude import Claude

HOSTS: dict[str, Host] = {host.name: host for host in (Claude(),)}
