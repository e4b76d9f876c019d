"""Where stoprule keeps its files. The registered shell command finds them by the same rules."""

import os

PROJECT_CONFIG = "stoprule.toml"
TEAM_URL = "STOPRULE_TEAM_URL"  # the variable that says where a team's ledger is
ALLOWED = "STOPRULE_ALLOWED"  # under narrow permissions: as JSON, the commands that stoprule may run for the agent


def state(*names: str) -> str:
    return os.path.join(_folder("XDG_STATE_HOME", "~/.local/state"), *names)


def guard(script: str = "guard.sh") -> str:
    """Hooks run this script, so it is not in the state folder, which a sandboxed agent may be allowed to write."""
    return os.path.join(_folder("XDG_DATA_HOME", "~/.local/share"), script)


def user_config() -> str:
    return os.path.join(_folder("XDG_CONFIG_HOME", "~/.config"), "config.toml")


def write_whole(path: str, text: str) -> None:
    """Replace a file of ours in one step, so that neither a reader nor a crash sees half of it."""
    draft = f"{path}.{os.getpid()}.{os.urandom(4).hex()}.tmp"
    with open(draft, "wb") as file:
        file.write(os.fsencode(text))
    os.replace(draft, path)


def _folder(variable: str, default: str) -> str:
    moved = os.environ.get("STOPRULE_HOME")
    return os.path.abspath(moved or os.path.join(os.environ.get(variable) or os.path.expanduser(default), "stoprule"))
