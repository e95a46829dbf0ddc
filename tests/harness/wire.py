"""The sockets under a destination: an HTTP/1.1 server that can also reset, stream and vanish."""

import contextlib
import json
import socket
import socketserver
import struct
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler

from .ledger import Request
from .ports import HOST

# No pause or stream outlasts this, even if a test forgets it.
LONGEST = 300


class Listener(socketserver.ThreadingTCPServer):
    """Calls `answer(request)` for (status, headers, body). A status of None resets the connection."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port, answer):
        super().__init__((HOST, port), Handler)
        self.answer = answer
        self.connections = set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def process_request(self, connection, address):
        self.connections.add(connection)
        super().process_request(connection, address)

    def shutdown_request(self, connection):
        # The default sends FIN first, which would turn a reset into an orderly close.
        self.connections.discard(connection)
        connection.close()

    def close(self):
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Callers that time out or are killed are what most of these tests are about.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def exchange(self):
        # `self.path` has had its leading slashes collapsed.
        path, _, query = self.requestline.split()[1].partition("?")
        status, headers, body = self.server.answer(Request(self.command, path, query, self.headers, self._read_body()))
        if status is None:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
        else:
            self._write(status, headers, body)

    do_GET = do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = exchange

    def _read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            body += self._read(size + 2)[:-2]
        self._read(2)
        return body

    def _read(self, size):
        data = self.rfile.read(size)
        if len(data) < size:
            raise ConnectionAbortedError("Half a request has no effect")
        return data

    def _write(self, status, headers, body):
        content_type, body = _encode(body)
        streamed = isinstance(body, Iterator)
        framing = {"Transfer-Encoding": "chunked"} if streamed else {"Content-Length": len(body)}
        scripted = {name.title(): value for name, value in headers.items()}
        self.send_response_only(status)
        for name, value in ({"Content-Type": content_type} | framing | scripted).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD" or status in {204, 304}:
            return
        if streamed:
            self._stream(body)
        else:
            self.wfile.write(body)

    def _stream(self, chunks):
        deadline = time.monotonic() + LONGEST
        for chunk in filter(None, chunks):
            if time.monotonic() > deadline:
                raise ConnectionAbortedError
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")


def _encode(body):
    if isinstance(body, bytes | Iterator):
        return "application/octet-stream", body
    if isinstance(body, str):
        return "text/plain; charset=utf-8", body.encode()
    return "application/json", json.dumps(body).encode()
