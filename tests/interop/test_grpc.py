"""Firn's gRPC client against Google's own server library."""

import base64
import os
import subprocess
import threading
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import grpc
import pytest

from support import ROOT, wait_until
from support.bigquery.keys import Certificate
from support.relay import Relay

Reply = namedtuple("Reply", "code length start message")
CODES = {code.value[0]: code.name for code in grpc.StatusCode}
MINUTE = 60_000


class Service(grpc.GenericRpcHandler):
    """Each method is a stream in both directions, and answers with what the test asks about."""

    def __init__(self):
        self.may_read = threading.Event()
        self.ended = threading.Event()

    def service(self, details):
        method = getattr(self, details.method.rpartition("/")[2], None)
        return method and grpc.stream_stream_rpc_method_handler(method)

    def echo(self, requests, context):
        context.add_callback(self.ended.set)
        yield from requests

    def peer(self, requests, context):
        return (context.peer().encode() for _ in requests)

    def about(self, requests, context):
        header = dict(context.invocation_metadata())["x-test"]
        yield f"{header},{context.time_remaining():.0f},{len([*requests])}".encode()

    def slow(self, requests, context):
        self.may_read.wait()
        return (str(len(request)).encode() for request in requests)

    def refuse(self, requests, context):
        context.set_trailing_metadata([("grpc-status-details-bin", b"\x08\x09\xff\xfe")])
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, "100% + é")

    def fail_later(self, requests, context):
        yield b"first"
        context.abort(grpc.StatusCode.ABORTED, "second")

    def reset(self, requests, context):
        next(requests)
        context.cancel()
        return iter(())

    def huge(self, requests, context):
        yield bytes((32 << 20) + 1)


class Client:
    def __init__(self, program, url, env, keepalive):
        clean = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        clean = {k: v for k, v in clean.items() if not k.startswith(("CURL_", "SSL_", "GRPC_"))}
        self.process = subprocess.Popen(
            [program, url, str(keepalive)],
            env=clean | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def do(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().rstrip("\n")

    def open(self, method, call=0, millis=MINUTE):
        self.do("open", call, f"/test.Service/{method}", millis)

    def reply(self, call=0, millis=MINUTE):
        code, length, start, message = self.do("await", call, "-", millis).split("\t")
        return Reply(CODES[int(code)], int(length), base64.b64decode(start), message)

    def ask(self, text="x", times=1, call=0):
        self.do("send", call, text, times)
        return self.reply(call)

    def close(self):
        self.process.communicate()
        assert self.process.returncode == 0


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("grpc") / "grpc_client"
    base = "alloc base64 buf clock error number stop uri".split()
    sources = [ROOT / "tests/interop/grpc_client.c", *(ROOT / f"base/{name}.c" for name in base)]
    net = "grpc grpc_response http2 transport trust_store".split()
    sources += [ROOT / f"net/{name}.c" for name in net]
    flags = "-std=c11 -D_GNU_SOURCE -g -fsanitize=address,undefined -fno-sanitize-recover=all"
    libraries = "-lcurl -lnghttp2 -lssl -lcrypto -lmodpbase64 -lm".split()
    subprocess.run(["cc", *flags.split(), "-I", ROOT, "-o", path, *sources, *libraries], check=True)
    return path


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("keys"))


class Rig:
    def __init__(self, stack, program, keys, is_secure):
        self.stack, self.program, self.keys, self.is_secure = stack, program, keys, is_secure
        self.service = Service()

    def serve(self, port=0, **options):
        options = {"max_receive_message_length": -1} | options
        named = [(f"grpc.{key.replace('__', '.')}", value) for key, value in options.items()]
        self.server = grpc.server(ThreadPoolExecutor(16), [self.service], options=named)
        if self.is_secure:
            pair = self.keys.key_file.read_bytes(), self.keys.file.read_bytes()
            credentials = grpc.ssl_server_credentials([pair])
            self.port = self.server.add_secure_port(f"127.0.0.1:{port}", credentials)
        else:
            self.port = self.server.add_insecure_port(f"127.0.0.1:{port}")
        self.server.start()
        self.stack.callback(self.server.stop, None)
        self.stack.callback(self.service.may_read.set)
        return self

    def relay(self, **how):
        return self.stack.enter_context(closing(Relay(self.port, **how)))

    def connect(self, address=None, env=None, trust="SSL_CERT_FILE", keepalive=MINUTE):
        url = f"{'https' if self.is_secure else 'http'}://{address or f'127.0.0.1:{self.port}'}"
        env = ({trust: str(self.keys.file)} if trust else {}) | (env or {})
        return self.stack.enter_context(closing(Client(self.program, url, env, keepalive)))


@pytest.fixture(params=["plain", "tls"])
def rig(request, program, keys):
    with ExitStack() as stack:
        yield Rig(stack, program, keys, request.param == "tls")


only_tls = pytest.mark.parametrize("rig", ["tls"], indirect=True)


def test_messages_of_any_size_go_both_ways_on_many_calls(rig):
    client = rig.serve().connect()
    sizes = [0, 1, 3000, 16379, 70_000, 2_500_000]
    for call in range(len(sizes)):
        client.open("echo", call)
    for _ in range(2):
        for call, times in enumerate(sizes):
            client.do("send", call, f"{call}abc", times)
        for call, times in reversed([*enumerate(sizes)]):
            assert client.reply(call) == ("OK", 4 * times, (b"%dabc" % call * times)[:600], "")


def test_the_server_gets_the_headers_the_deadline_and_the_end_of_the_requests(rig):
    client = rig.serve().connect()
    client.open("about", millis=600_000)
    client.do("send", 0, "x", 1)
    client.do("last", 0, "x", 1)
    header, seconds, count = client.reply().start.split(b",")
    assert (header, count) == (b"a b", b"2") and 500 < int(seconds) < 610
    assert client.reply() == ("UNAVAILABLE", 0, b"", "the call ended without an answer")


def test_a_status_comes_alone_or_after_messages(rig):
    client = rig.serve().connect()
    client.open("refuse")
    assert client.ask() == ("FAILED_PRECONDITION", 4, b"\x08\x09\xff\xfe", "100% + é")
    client.open("absent")
    assert client.ask(times=1_000_000).code == "UNIMPLEMENTED"
    client.open("fail_later")
    assert (client.ask().start, client.reply()) == (b"first", ("ABORTED", 0, b"", "second"))


def test_a_reset_or_a_huge_reply_ends_only_its_own_call(rig):
    client = rig.serve().connect()
    client.open("peer", 1)
    peer = client.ask(call=1).start
    client.open("reset")
    assert client.ask().code == "CANCELLED"
    client.open("huge")
    assert client.ask().code == "RESOURCE_EXHAUSTED"
    assert client.ask(call=1).start == peer


def test_a_window_that_is_held_back_delays_only_its_own_call(rig):
    client = rig.serve(http2__bdp_probe=0).connect()
    client.open("slow")
    client.do("send", 0, "12345678", 1_000_000)
    client.open("echo", 1)
    assert client.ask("hello", call=1).start == b"hello"
    rig.service.may_read.set()
    assert client.reply().start == b"8000000"


def test_a_deadline_or_a_free_cancels_the_call_on_the_server(rig):
    client = rig.serve().connect()
    for end in (lambda: client.reply(millis=50).code, lambda: client.do("free", 0, "-", 0)):
        rig.service.ended.clear()
        client.open("echo")
        assert client.ask().code == "OK"
        assert end() in ("DEADLINE_EXCEEDED", "")
        wait_until(rig.service.ended.is_set, "the cancellation", timeout=30)


def test_after_goaway_old_calls_finish_and_new_ones_reconnect(rig):
    client = rig.serve(max_connection_age_ms=300, max_connection_age_grace_ms=MINUTE).connect()
    client.open("peer")
    first = client.ask().start

    def has_moved():
        client.open("peer", 1)
        return client.ask(call=1).start not in (first, b"")

    wait_until(has_moved, "a new connection")
    assert client.ask().start == first


def test_calls_beyond_the_servers_limit_get_another_connection(rig):
    client = rig.serve(max_concurrent_streams=2).connect()
    peers = []
    for call in range(5):
        client.open("peer", call)
        peers.append(client.ask(call=call).start)
    assert len(set(peers)) == 3


def test_a_server_that_restarts_is_unavailable_and_then_found_again(rig):
    client = rig.serve().connect()
    client.open("echo")
    assert client.ask().code == "OK"
    rig.server.stop(None).wait()
    assert client.ask().code in ("UNAVAILABLE", "CANCELLED")
    client.open("echo")
    assert client.ask().code == "UNAVAILABLE"
    rig.serve(rig.port)
    client.open("echo")
    assert client.ask().code == "OK"


def test_pings_keep_a_slow_call_and_find_a_dead_connection(rig):
    tolerant = {"http2__min_ping_interval_without_data_ms": 10, "http2__max_ping_strikes": 0}
    link = rig.serve(**tolerant).relay()
    client = rig.connect(link.address, keepalive=1500)
    client.open("slow")
    threading.Timer(2.5, rig.service.may_read.set).start()
    assert client.ask().code == "OK"
    link.is_silent = True
    time.sleep(0.1)
    assert client.ask()[::3] == ("UNAVAILABLE", "the server did not answer a ping")


@only_tls
@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "https_proxy", "grpc_proxy", "http_proxy"])
def test_a_proxy_is_used_unless_the_host_is_exempt(rig, variable):
    proxy = rig.serve().relay(is_proxy=True)
    for exempt in ("NO_PROXY", "no_proxy", "no_grpc_proxy", "UNRELATED"):
        assert proxy.tunnels == []
        client = rig.connect(env={variable: f"http://{proxy.address}", exempt: "127.0.0.1"})
        client.open("echo")
        assert client.ask(times=1_000_000).length == 1_000_000
    assert proxy.tunnels == [f"127.0.0.1:{rig.port}"]


@only_tls
@pytest.mark.parametrize("trust", ["CURL_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", None])
def test_only_a_trusted_certificate_is_accepted(rig, trust):
    client = rig.serve().connect(trust=trust)
    client.open("echo")
    reply = client.ask()
    assert (reply.code, "certificate" in reply.message) == (
        "OK" if trust else "UNAVAILABLE",
        not trust,
    )


def test_a_server_of_another_protocol_is_unavailable(program, cloud):
    with closing(Client(program, cloud.url, {}, MINUTE)) as client:
        client.open("echo")
        assert client.ask().code == "UNAVAILABLE"
