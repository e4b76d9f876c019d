"""A throw-away TLS certificate for the tests' servers."""

import subprocess
from pathlib import Path


def for_loopback(folder: Path) -> tuple[Path, Path]:
    """The certificate, which is its own authority, and its key."""
    certificate, key = folder / "server.crt", folder / "server.key"
    options = "-x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()  # noqa: SIM905
    subprocess.run(["openssl", "req", *options, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    key.chmod(0o600)
    return certificate, key
