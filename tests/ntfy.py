"""A real ntfy server on loopback, and a phone. As a script, it presses the first button once a file `idle` exists."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import Request, urlopen


class Ntfy:
    def __init__(self, program, folder, port=0, private=False, tls=False):
        with socket.create_server(("127.0.0.1", port)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.program, self.token = program, None
        self.env = {"NTFY_LISTEN_HTTP": self.address, "NTFY_CACHE_FILE": f"{folder}/cache.db"}
        self.env |= {"NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS": "127.0.0.1", "NTFY_PASSWORD": "a-password"}
        self.env |= {"NTFY_AUTH_FILE": f"{folder}/auth.db", "NTFY_AUTH_DEFAULT_ACCESS": "deny-all"} if private else {}
        if tls:
            from tools.certificate import for_loopback

            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.tls_address = f"127.0.0.1:{probe.getsockname()[1]}"
            self.certificate, key = for_loopback(folder)
            self.env |= {
                "NTFY_LISTEN_HTTPS": self.tls_address,
                "NTFY_CERT_FILE": self.certificate,
                "NTFY_KEY_FILE": key,
            }
        self.start()

    def start(self):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.process = subprocess.Popen([self.program, "serve"], env=self.env, **quiet)
        while self.process.poll() is None:
            try:
                return urlopen(f"http://{self.address}/v1/health").close()
            except OSError:
                time.sleep(0.02)
        raise RuntimeError("ntfy did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def grant(self, user, **topics):
        """Make a user with these rights, and return a token of theirs."""
        for args in (["user", "add", user], *(["access", user, *each] for each in topics.items())):
            subprocess.run([self.program, *args], env=self.env, check=True, capture_output=True)
        said = subprocess.check_output([self.program, "token", "add", user], env=self.env, stderr=subprocess.STDOUT)
        return next(word for word in said.decode().split() if word.startswith("tk_"))

    def shown(self, count):
        """The notifications, once there are this many."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        for _ in range(600):
            with urlopen(Request(f"http://{self.address}/alerts/json?poll=1", headers=headers)) as response:
                if len(messages := [json.loads(line) for line in response]) >= count:
                    return messages
            time.sleep(0.1)
        raise TimeoutError(f"only these came: {messages}")

    def press(self, button):
        assert (button["action"], button["url"]) == ("http", f"http://{self.address}/replies")
        request = Request(
            button["url"], button["body"].encode(), button.get("headers", {}), method=button.get("method")
        )
        urlopen(request).close()

    def reply(self, text):
        urlopen(f"http://{self.address}/replies", text.encode()).close()


def config(address, login="", secure=False):
    """`mode=private` leaves Apprise no way to fall back on the public server."""
    s = "s" * secure
    return (
        f'[notify]\nurls = ["ntfy{s}://{login}{address}/alerts?mode=private"]\nreply = "http{s}://{address}/replies"\n'
    )


if __name__ == "__main__":
    server = Ntfy(sys.argv[1], ".", int(sys.argv[2]))
    Path("listening").touch()
    question = server.shown(1)[0]
    while not Path("idle").exists():
        time.sleep(0.05)
    server.press(question["actions"][0])
    Path("shown.tmp").write_text(json.dumps(server.shown(3)))
    Path("shown.tmp").rename("shown.json")
    server.stop()
