"""A real HTTP server that records webhooks, and answers as its path says."""

import contextlib
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes

    @property
    def event(self):
        """The body, once the convention's own library has accepted its signature."""
        return Webhook(SECRET).verify(self.body, self.headers)


class _Handler(BaseHTTPRequestHandler):
    """`/500/204` answers a message's first attempt with 500, and every later one with 204."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        attempt = sum((r.path, r.body) == (self.path, body) for r in self.server.received)
        self.server.received.append(Received(self.path, dict(self.headers), body))
        answers = self.path.partition("?")[0].split("/")[1:]
        answer = answers[min(attempt, len(answers) - 1)]
        if answer == "hang":
            self.server.stopping.wait(60)
        elif answer != "drop":
            self.send_response(int(answer))
            self.send_header("Location", "/200")
            self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.received, server.stopping = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
