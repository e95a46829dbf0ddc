"""A destination must prove its name before it is sent a call or a credential."""

import ssl
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from catalog.connectors.replies import Delivery
from tests.connectors.line import service
from tests.harness.ports import HOST

OWN_NAME = x509.IPAddress(ip_address(HOST))


def self_signed(file, name=OWN_NAME, days_left=1):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string("CN=shop")
    period = now - timedelta(days=9), now + timedelta(days=days_left)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, *period)
    certificate = builder.add_extension(x509.SubjectAlternativeName([name]), critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    return file


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.ledger.append((self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def serve(tmp_path, monkeypatch):
    def serve(is_trusted=True, **certificate):
        file = self_signed(tmp_path / "shop.pem", **certificate)
        if is_trusted:  # aiohttp read SSL_CERT_FILE when it was imported
            monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", ssl.create_default_context(cafile=file))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(file)
        server = cleanup.enter_context(HTTPServer((HOST, 0), Handler))
        server.socket, server.ledger = context.wrap_socket(server.socket, server_side=True), []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        cleanup.callback(server.shutdown)
        return f"https://{HOST}:{server.server_port}", server.ledger

    with ExitStack() as cleanup:
        yield serve


def test_a_call_arrives_over_tls(line, serve):
    url, ledger = serve()

    assert line.call(service(url=url, auth={"bearer": "sesame"}), arguments={"cents": 5}).status == 204
    assert ledger == [("Bearer sesame", b'{"cents":5}')]


@pytest.mark.parametrize(
    ("kind", "flaw", "said"),
    [
        ("http", {"is_trusted": False}, "self-signed"),
        ("http", {"days_left": -1}, "expired"),
        ("http", {"name": x509.DNSName("other.example")}, "mismatch"),
        ("mcp", {"is_trusted": False}, "self-signed"),
    ],
)
def test_with_a_bad_certificate_nothing_is_sent_and_the_flaw_is_named(line, serve, kind, flaw, said):
    url, ledger = serve(**flaw)

    reply = line.call(service(kind=kind, url=url, auth={"bearer": "sesame"}))

    assert (reply.delivery, ledger) == (Delivery.UNSENT, [])
    assert said in reply.problem
