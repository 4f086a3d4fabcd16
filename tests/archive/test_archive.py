"""The files of `make dist`, in roots that hold none of their libraries. See `make dist-test`."""

import os
import shutil
import socket
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

from support import ROOT
from support.broker import Broker
from support.readers import pyiceberg_rows
from support.ticks import loaded, tick, ticks

pytest_plugins = ["support.bigquery.fixtures"]
pytestmark = pytest.mark.usefixtures("tick_schema")

NATIVE = os.uname().machine
ARCHITECTURES = ["x86_64", "aarch64"]
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"
CERTIFICATE_FILES = {
    "debian": "/etc/ssl/certs/ca-certificates.crt",
    "red-hat": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "old-red-hat": "/etc/pki/tls/certs/ca-bundle.crt",
    "suse": "/etc/ssl/ca-bundle.pem",
    "openssl": "/etc/ssl/cert.pem",
}
# In a user namespace, the kernel keeps a table of emulators for that namespace alone (Linux 6.7).
WITH_EMULATOR = """
    mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
    echo "$0" >/proc/sys/fs/binfmt_misc/register
    "$@"
"""


def output_of(*command):
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


VERSION = output_of("packaging/version")


def debian(release):
    # Debian 11 stands for an old C library, with a name service module that was built for it.
    extra = ["libnss-myhostname"] if release == "11" else []
    return Path(output_of("scripts/debian-root", release, "empty", *extra))


def emulating(arch):
    builder = Path(output_of("scripts/debian-root", "13", arch))
    rule = (builder / f"usr/share/qemu/binfmt.d/qemu-{arch}.conf").read_text()
    *match, _, _ = rule.split(":")
    rule = ":".join([*match, str(builder / f"usr/bin/qemu-{arch}"), "F"]).replace("\\", "\\\\")
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", WITH_EMULATOR, rule]


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked") / "with some spaces"
    for arch in ARCHITECTURES:
        with tarfile.open(ROOT / f"build/firn-{VERSION}-{arch}.tar.gz") as archive:
            archive.extractall(folder)
    return {arch: folder / f"firn-{VERSION}-{arch}" for arch in ARCHITECTURES}


@pytest.fixture
def enter(firn, unpacked):
    """Makes `firn` the archive's program, run through a link, in a root that is bare by default."""

    def enter_root(root=None, arch=NATIVE, files=None):
        tree = unpacked[arch]
        words = ["bwrap", "--die-with-parent"]
        words += ["--ro-bind", root, "/", "--tmpfs", "/tmp", "--dev", "/dev"] if root else []
        words += ["--ro-bind", tree, tree, "--bind", firn.folder, firn.folder]
        for path, source in (files or {}).items():
            words += ["--ro-bind", source, path]
        firn.launcher = words if arch == NATIVE else [*emulating(arch), *words]
        firn.binary = firn.folder / "link"
        firn.binary.symlink_to(tree / "bin/firn")
        firn.env = {
            k: v for k, v in firn.env.items() if not k.startswith(("SSL_", "CURL_", "GRPC_"))
        }
        return tree

    return enter_root


@pytest.fixture(scope="session")
def broker(tmp_path_factory, certificate):
    """Kafka 4, with a second listener for SCRAM over TLS."""
    folder = tmp_path_factory.mktemp("broker")
    key = output_of("openssl", "pkey", "-in", certificate.key_file)
    (folder / "keystore.pem").write_text(f"{key}\n{certificate.file.read_text()}")
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.secure.scram-sha-512.sasl.jaas.config": f"{SCRAM} required;",
    }
    user = ["--add-scram", "SCRAM-SHA-512=[name=firn,password=secret]"]
    with Broker(folder, {"SECURE": "SASL_SSL"}, properties, user) as real:
        yield real


def scram_words(broker, topic):
    login = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": "firn",
        "sasl.password": "secret",
    }
    words = ["--brokers", broker.addresses["SECURE"], "--topic", topic, "--start", "earliest"]
    for key, value in login.items():
        words += ["--set", f"input.consumerConf.{key}={value}"]
    return words


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize("release", [None, "11", "12", "13"])
def test_it_loads_and_lints_in_an_empty_root(firn, enter, release, arch):
    examples = enter(release and debian(release), arch) / "share/doc/firn/examples"
    # The C library needs a module of its own for UTF-16.
    wide = firn.folder / "wide.tsv"
    wide.write_text(f"{tick(7, app_id='é😀')}\n", encoding="utf-16")
    firn.load(wide)
    assert pyiceberg_rows(firn.table, ["txn_id", "app_id"]) == [{"txn_id": 7, "app_id": "é😀"}]
    assert firn("lint", "--json", examples / "schemas", code=None).json["schemas"] > 0


@pytest.mark.parametrize("release", ["12", "13"])
def test_the_package_installs_in_an_empty_root(tmp_path, release):
    root = shutil.copytree(debian(release), tmp_path / "root", True, lambda *_: ["dev"])
    arch = output_of("dpkg", "--print-architecture")
    package = ROOT / f"build/firn_{VERSION}_{arch}.deb"
    script = """
        dpkg --install /firn.deb
        cd /usr/share/doc/firn/examples
        firn load events --iglu schemas --table /tmp/shop
        firn scan --table /tmp/shop --columns event_name
    """
    inside = ["bwrap", "--bind", root, "/", "--dev", "/dev", "--ro-bind", package, "/firn.deb"]
    assert "add_to_cart" in output_of(*inside, "sh", "-ec", script)


@pytest.fixture
def name_server():
    """Answers every question for an IPv4 address with 127.0.0.1. resolv.conf cannot name a port."""

    def serve():
        while (received := server.recvfrom(512))[0]:
            query, asker = received
            question = query[12 : query.index(0, 12) + 5]
            is_ipv4 = question.endswith(b"\0\1\0\1")
            counts = bytes([0, 1, 0, is_ipv4, 0, 0, 0, 0])
            answer = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1" * is_ipv4
            server.sendto(query[:2] + b"\x81\x80" + counts + question + answer, asker)

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        address = ("127.0.77.53", 53)
        server.bind(address)
        thread = threading.Thread(target=serve)
        thread.start()
        yield address[0]
        server.sendto(b"", address)
        thread.join()


@pytest.mark.parametrize("release", [None, "11"])
@pytest.mark.parametrize("host", ["in-hosts.test", "in-dns.test"])
def test_it_resolves_host_names(firn, enter, http_registry, name_server, release, host):
    texts = {
        "hosts": "127.0.0.1 in-hosts.test",
        "resolv.conf": f"nameserver {name_server}",
        "nsswitch.conf": "hosts: myhostname files mdns4_minimal [NOTFOUND=return] dns",
    }
    etc = firn.folder / "etc"
    etc.mkdir()
    for name, text in texts.items():
        (etc / name).write_text(f"{text}\n")
    enter(release and debian(release), files={"/etc": etc})
    firn.load([tick(1)], "--iglu", f"http://{host}:{http_registry.port}")
    assert http_registry.requests and loaded(firn) == [1]


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_it_consumes_from_kafka_4_with_scram(firn, enter, broker, certificate, arch):
    enter(arch=arch, files={CERTIFICATE_FILES["debian"]: certificate.file})
    topic = broker.create_topic()
    broker.produce(topic, ticks(3))
    firn.catch_up(*scram_words(broker, topic))
    assert loaded(firn) == [0, 1, 2]


class TestCertificates:
    """A stream from Kafka to BigQuery has TLS three times: Kafka's, HTTP's and gRPC's."""

    @pytest.fixture
    def stream(self, firn, secure_fake, broker):
        firn.env["GCE_METADATA_HOST"] = secure_fake.authority.metadata_server.address
        topic = broker.create_topic()
        broker.produce(topic, [tick(1)])
        return [*scram_words(broker, topic), "--bad", "failed/"]

    @pytest.fixture
    def stranger(self, certificate, tmp_path):
        return type(certificate)(tmp_path).file

    @pytest.mark.parametrize("layout", CERTIFICATE_FILES)
    def test_those_of_the_system(self, firn, enter, secure_fake, stream, certificate, layout):
        enter(files={CERTIFICATE_FILES[layout]: certificate.file})
        firn.catch_up(*stream)
        assert secure_fake.column("txn_id") == [1]

    def test_the_variable_wins(self, firn, enter, secure_fake, stream, certificate, stranger):
        enter(files={CERTIFICATE_FILES["suse"]: stranger, "/own.pem": certificate.file})
        firn.catch_up(*stream, env={"SSL_CERT_FILE": "/own.pem"})
        assert secure_fake.column("txn_id") == [1]

    def test_the_settings_win(self, firn, enter, secure_fake, stream, certificate, stranger):
        enter(files={CERTIFICATE_FILES["suse"]: stranger, "/own.pem": certificate.file})
        settings = {"input.consumerConf.ssl.ca.location": "/own.pem"}
        firn.catch_up(*stream, settings=settings, env={"CURL_CA_BUNDLE": "/own.pem"})
        assert secure_fake.column("txn_id") == [1]

    def test_a_stranger_is_refused(self, firn, enter, secure_fake, stream, stranger):
        enter(files={CERTIFICATE_FILES["suse"]: stranger})
        assert "certificate" in firn.load([tick(1)], "--bad", "failed/", code=1).stderr
        assert secure_fake.faults.calls["tables.get"] == 0


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_every_bundled_package_has_its_notice(unpacked, arch):
    notices = unpacked[arch] / "share/doc/firn/third-party"
    packages = {line.split()[0] for line in (notices / "packages").read_text().splitlines()}
    assert {"libc6", "librdkafka1", "libsasl2-modules-gssapi-mit"} <= packages
    assert packages == {file.name for file in notices.glob("copyright/*") if file.stat().st_size}
    assert {"LGPL-2.1", "LGPL-3", "GPL-3"} <= set(os.listdir(notices / "common-licenses"))
