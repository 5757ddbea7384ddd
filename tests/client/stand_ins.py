"""Servers that misbehave, on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def _serving(handle):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            handle(self, self.rfile.read(int(self.headers.get("content-length", 0))))

        do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def answering(reply):
    """The address of a server that sends these bytes and hangs up."""
    return _serving(lambda handler, body: handler.wfile.write(reply))


def relaying(service, after):
    """The address of a proxy. `after(response)` sees each of the server's replies, and loses it by returning True."""

    def relay(handler, body):
        headers = {name: value for name, value in handler.headers.items() if name.lower() != "host"}
        response = service.client.request(handler.command, handler.path, content=body, headers=headers)
        if not after(response):
            kept = [f"{name}: {value}" for name, value in response.headers.items() if name != "transfer-encoding"]
            head = [f"HTTP/1.1 {response.status_code} -", *kept, "connection: close", "", ""]
            handler.wfile.write("\r\n".join(head).encode() + response.content)

    return _serving(relay)
