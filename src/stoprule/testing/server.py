"""Put the scripted model on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stoprule.testing.hosts.base import PORT, Call, Reply
from stoprule.testing.model import Model


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # many helpers may start at once

    def __init__(self, model: Model) -> None:
        super().__init__(("127.0.0.1", PORT), Handler)
        self.model = model

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    server: Server

    def do_GET(self) -> None:
        self._send(Reply("{}", status=404))

    def do_HEAD(self) -> None:
        self._send(Reply("", status=404))

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        size = int(headers.get("content-length", 0))
        body = self.rfile.read(size)
        if len(body) < size:  # the host was ended while it asked
            return
        try:
            reply = self.server.model.reply(Call(self.path, headers, json.loads(body or "{}")))
        except Exception as error:
            self.server.model.faults.append(repr(error))
            reply = Reply("{}", status=401)
        self._send(reply)

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _send(self, reply: Reply) -> None:
        data = reply.text.encode()
        headers = {"content-type": reply.content_type, "content-length": str(len(data)), **reply.headers}
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)
