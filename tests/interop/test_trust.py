"""Which servers HTTPS trusts, given that all connections share the parsed certificates."""

import ssl
from contextlib import closing

import pytest

from support.bigquery.keys import Certificate
from support.events import enriched
from support.fake_cloud import FakeCloud, lose_answer
from support.relay import Relay
from support.ticks import loaded


def serving(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.file, certificate.key_file)
    return tls


@pytest.fixture
def secure(firn):
    certificate = Certificate(firn.folder)
    with closing(FakeCloud(serving(certificate))) as server:
        for number in range(20):
            server.put(f"in/{number}", enriched(txn_id=number).encode())
        firn.env |= server.env | {"CURL_CA_BUNDLE": str(certificate.file)}
        yield server


def test_only_a_listed_certificate_is_trusted(firn, secure):
    (firn.folder / "other").mkdir()
    (firn.folder / "junk").write_text("no certificate")
    for file, says in [
        (Certificate(firn.folder / "other").file, "certificate problem"),
        ("junk", "junk"),
        ("absent", "absent"),
    ]:
        assert says in firn.load("s3://b/in/", env={"CURL_CA_BUNDLE": str(file)}, code=1).stderr
    firn.load("s3://b/in/")
    assert loaded(firn) == list(range(20))


def test_new_connections_see_a_changed_file_of_certificates(firn, secure):
    def replace_certificate(request, serve):
        Certificate(firn.folder)
        return lose_answer(request, serve)

    secure.on("", replace_certificate)
    assert "certificate problem" in firn.load("s3://b/in/", code=1).stderr


def test_a_proxy_is_checked_against_the_same_file_for_any_address(firn, secure):
    (firn.folder / "proxy").mkdir()
    certificate, listed = Certificate(firn.folder / "proxy"), firn.folder / "certificate.pem"
    with closing(FakeCloud()) as plain:
        plain.put("in/0", enriched(txn_id=0).encode())
        for is_listed in (False, True):
            if is_listed:
                listed.write_text(listed.read_text() + certificate.file.read_text())
            for server, variable in [(secure, "HTTPS_PROXY"), (plain, "http_proxy")]:
                port = int(server.url.rpartition(":")[2])
                with closing(Relay(port, server is secure, serving(certificate))) as proxy:
                    env = server.env | {variable: f"https://{proxy.address}"}
                    result = firn.load("s3://b/in/0", env=env, code=None)
                assert ("certificate problem" in result.stderr) != is_listed, result.stderr
