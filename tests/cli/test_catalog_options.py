"""What a catalog's options and vended properties make Firn send."""

import base64
import hashlib
import json
import random
from contextlib import closing

import pytest

from support.catalog import OPTIONS, Catalog
from support.events import enriched

SSE = "x-amz-server-side-encryption"
KEY = base64.b64encode(bytes(range(32))).decode()
CUSTOMER = {
    f"{SSE}-customer-algorithm": "AES256",
    f"{SSE}-customer-key": KEY,
    f"{SSE}-customer-key-md5": "digest",
}
GOOGLE = {
    "x-goog-encryption-algorithm": "AES256",
    "x-goog-encryption-key": KEY,
    "x-goog-encryption-key-sha256": base64.b64encode(
        hashlib.sha256(bytes(range(32))).digest()
    ).decode(),
}


class OneTable(Catalog):
    """Serves a table that lies in the fake bucket, and takes no commit, so it needs no Java."""

    metadata = None
    vended = None

    def forward(self, request):
        if request.method == "POST":
            return 403, {"error": {"message": "commits are not taken"}}
        return 200, {"metadata": self.metadata, "metadata-location": "none", "config": self.vended}


@pytest.fixture
def serve(firn, cloud):
    def make_table(scheme, vended):
        firn.load([enriched()], "--table", f"{scheme}://b/t")
        catalog.metadata = json.loads(cloud.objects["t/metadata/v2.metadata.json"].body)
        catalog.vended = vended
        catalog.hold(firn)
        cloud.requests.clear()
        return catalog

    with closing(OneTable("", "")) as catalog:
        yield make_table


def large_events():
    """Enough for an upload in parts."""
    rng = random.Random(1)
    return [
        enriched(page_title=base64.b85encode(rng.randbytes(500_000)).decode()) for _ in range(19)
    ]


def sent(requests, *prefixes):
    """The headers of these kinds, which must be the same in all the requests."""
    chosen = [{k: v for k, v in r.headers.items() if k.startswith(prefixes)} for r in requests]
    assert chosen and all(headers == chosen[0] for headers in chosen), chosen
    return chosen[0]


@pytest.mark.parametrize(
    "vended, creating, always",
    [
        ({"type": "s3"}, {SSE: "AES256"}, {}),
        ({"type": "KMS", "key": "arn"}, {SSE: "aws:kms", f"{SSE}-aws-kms-key-id": "arn"}, {}),
        ({"type": "dsse-kms"}, {SSE: "aws:kms:dsse"}, {}),
        ({"type": "custom", "key": KEY, "md5": "digest"}, {}, CUSTOMER),
    ],
)
def test_vended_encryption_is_honoured(firn, cloud, serve, vended, creating, always):
    serve("s3", {f"s3.sse.{name}": value for name, value in vended.items()})
    assert len(firn.scan()) == 1
    said = firn.load([*large_events(), "not an event"], "--threads", 1, code=1).stderr
    assert "commits are not taken" in said and KEY not in said
    assert sent(cloud.seen(r"PUT .*\?$"), SSE) == creating | always
    assert sent(cloud.seen("POST .*uploads"), SSE) == creating | always
    assert sent(cloud.seen("PUT .*partNumber"), SSE) == always
    assert sent(cloud.seen("GET /b/t/"), SSE) == always
    assert sent(cloud.seen("DELETE"), SSE) == {}


def test_a_customers_key_for_cloud_storage_is_honoured(firn, cloud, serve):
    serve("gs", {"gcs.encryption-key": KEY, "gcs.decryption-key": KEY})
    assert "commits are not taken" in firn.load(large_events(), "--threads", 1, code=1).stderr
    for kind in ("uploadType=multipart", "uploadType=resumable", "PUT .*upload_id", "alt=media"):
        assert sent(cloud.seen(kind), "x-goog-encryption") == GOOGLE


def test_files_get_their_class_tags_and_acl(firn, cloud, serve):
    serve("s3", {"s3.write.tags.cost centre": "a&b", "s3.acl": "bucket-owner-full-control"})
    firn.load([enriched()], settings={f"{OPTIONS}.s3.write.storage-class": "STANDARD_IA"}, code=1)
    assert sent(cloud.seen("PUT"), "x-amz-acl", "x-amz-tagging", "x-amz-storage") == {
        "x-amz-acl": "bucket-owner-full-control",
        "x-amz-storage-class": "STANDARD_IA",
        "x-amz-tagging": "cost%20centre=a%26b",
    }


@pytest.mark.parametrize(
    "scheme, vended, says",
    [
        ("s3", {"s3.sse.type": "rot13"}, "'s3.sse.type' must be"),
        ("s3", {"s3.sse.type": "custom", "s3.sse.key": KEY}, "'s3.sse.md5'"),
        ("s3", {"s3.sse.type": "kms", "s3.sse.key": "a\nb: c"}, "'s3.sse.key' is not one line"),
        ("gs", {"gcs.encryption-key": "short"}, "'gcs.encryption-key' is not 32 bytes"),
    ],
)
def test_nothing_is_written_if_encryption_cannot_be_honoured(
    firn, cloud, serve, scheme, vended, says
):
    serve(scheme, vended)
    assert says in firn.load([enriched()], code=1).stderr
    assert not cloud.requests


def test_options_that_have_no_effect_are_named(firn, serve):
    serve(
        "s3", {"s3.remote-signing-enabled": "true", "s3.access-grants.enabled": "false", "a": "b"}
    )
    firn.settings |= {f"{OPTIONS}.credentail": "hunter2", f"{OPTIONS}.scope": "all"}
    warnings = firn("describe", "--table", firn.table).stderr.splitlines()
    assert [line.split("'")[-2] for line in warnings] == ["credentail", "s3.remote-signing-enabled"]


def test_the_token_endpoint_gets_the_headers_too(firn, serve):
    catalog = serve("s3", {})
    catalog.client = "id", "secret"
    firn.settings |= {
        f"{OPTIONS}.credential": "id:secret",
        f"{OPTIONS}.header.Polaris-Realm": "acme",
        f"{OPTIONS}.header.Authorization": "Basic YTpi",
        f"{OPTIONS}.header.Content-Type": "text/plain",
    }
    firn.describe()
    token, *others = (request.headers for request, _ in catalog.exchanges)
    assert token.get_all("content-type") == ["application/x-www-form-urlencoded"]
    assert (token["polaris-realm"], token["authorization"]) == ("acme", "Basic YTpi")
    [bearer] = catalog.tokens
    for headers in others:
        assert headers["polaris-realm"] == "acme"
        assert headers.get_all("authorization") == [f"Bearer {bearer}"]
