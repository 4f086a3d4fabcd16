"""Finding schemas: folders, static sites, Iglu Server, and the resolver configuration."""

import base64
import json
import shutil
import time

import pytest

from support import ticks
from support.events import uri
from support.registry import HttpRegistry, Registry

CLICK = "com.acme/click"
PATH = "/schemas/com.acme/click/jsonschema/"
QUICK = {"retries.transientErrors.delay": "1ms", "retries.transientErrors.attempts": 3}


@pytest.fixture
def other(tmp_path):
    """A second server, with schemas of its own."""
    server = HttpRegistry(Registry(tmp_path / "other"))
    yield server
    server.stop()


@pytest.fixture
def ask(firn):
    def columns(version, *words, **how):
        return firn("columns", "--json", uri(f"{CLICK}/{version}"), *words, settings=QUICK, **how)

    return columns


@pytest.fixture
def configure(tmp_path):
    def write(*repositories, **data):
        schema = uri("com.snowplowanalytics.iglu/resolver-config/1-0-3")
        data = {"cacheSize": 500, "repositories": repositories, **data}
        (tmp_path / "resolver.json").write_text(json.dumps({"schema": schema, "data": data}))
        return "--iglu-config", tmp_path / "resolver.json"

    return write


def repository(url, priority=0, prefixes=(), **http):
    connection = {"http": {"uri": url, **http}}
    return {"name": "r", "priority": priority, "vendorPrefixes": prefixes, "connection": connection}


def publish(registry, *versions):
    """Each version has one property, named for it, so a column shows which were merged."""
    for version in versions:
        registry.add(f"{CLICK}/{version}", {f"v{version}": "string"})


def merged(result):
    fields = result.json["schemas"][0]["event"]["column"]["fields"]
    return [field["keys"][0].removeprefix("v") for field in fields]


@pytest.mark.parametrize("folder", ["", "schemas", "schemas/com.acme"])
def test_a_folder_may_be_named_at_any_level(ask, registry, folder):
    publish(registry, "1-0-0", "1-0-1")
    assert merged(ask("1-0-1", "--iglu", registry.path / folder)) == ["1-0-0", "1-0-1"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_editors_save_them(ask, registry, encoding):
    publish(registry, "1-0-0")
    file = registry.file(f"{CLICK}/1-0-0")
    file.with_suffix(".json").write_text(file.read_text(), encoding, newline="\r\n")
    file.unlink()
    assert merged(ask("1-0-0", "--iglu", registry.path)) == ["1-0-0"]


def test_flat_files_are_found_by_their_self(ask, registry, tmp_path):
    publish(registry, "1-0-0", "1-0-1")
    (flat := tmp_path / "flat").mkdir()
    shutil.copy(registry.file(f"{CLICK}/1-0-0"), flat / "old.json")
    shutil.copy(registry.file(f"{CLICK}/1-0-1"), flat / "new.json")
    (flat / "broken.json").write_text("{")
    (flat / "loop").symlink_to(flat)
    result = ask("1-0-1", "--iglu", flat)
    assert merged(result) == ["1-0-0", "1-0-1"]
    assert "broken.json" in result.stderr


def test_a_misplaced_file_answers_to_both_keys_but_outranks_no_other(ask, registry):
    publish(registry, "2-0-0", "3-0-0")
    registry.file(f"{CLICK}/2-0-0").rename(registry.file(f"{CLICK}/1-0-0"))
    for version in ("1-0-0", "2-0-0"):
        assert merged(ask(version, "--iglu", registry.path)) == ["2-0-0"]
    shutil.copy(registry.file(f"{CLICK}/3-0-0"), registry.file(f"{CLICK}/2-0-0"))
    assert merged(ask("2-0-0", "--iglu", registry.path)) == ["3-0-0"]


@pytest.mark.parametrize(
    "where, says",
    [("empty", "holds no schemas"), ("missing", "No such file"), ("ftp://127.0.0.1", "http://")],
)
def test_a_wrong_registry_is_refused_at_start(ask, tmp_path, where, says):
    (tmp_path / "empty").mkdir()
    stderr = ask("1-0-0", "--iglu", where, code=2).stderr
    assert where in stderr and says in stderr


def test_absence_names_the_key_and_each_answer(ask, registry, other):
    other.absent_status = 403
    stderr = ask("1-0-0", "--iglu", registry.path, "--iglu", other.url, code=1).stderr
    for part in (uri(f"{CLICK}/1-0-0"), f"{registry.path}': no such", f"{other.url}': HTTP 403"):
        assert part in stderr
    assert "give --iglu" in ask("1-0-0", code=1).stderr


def test_each_version_is_looked_up_across_all_registries(ask, registry, http_registry, other):
    publish(registry, "1-0-0", "1-0-1")
    publish(other.registry, "1-0-2", "1-0-3", "1-1-0")
    for preferred in (registry.path, http_registry.url):
        result = ask("1-1-0", "--iglu", preferred, "--iglu", other.url)
        assert merged(result) == ["1-0-0", "1-0-1", "1-0-2", "1-0-3", "1-1-0"]


def test_403_ends_the_search_of_a_revision(ask, registry, http_registry):
    publish(registry, "1-0-0", "1-1-0")
    http_registry.absent_status = 403
    assert merged(ask("1-1-0", "--iglu", http_registry.url)) == ["1-0-0", "1-1-0"]
    assert PATH + "1-0-1" in http_registry.requests
    assert PATH + "1-0-2" not in http_registry.requests


@pytest.mark.parametrize(
    "versions",
    [
        [f"2-0-{addition}" for addition in range(11)],
        ["0-2-0", "0-2-1"],
        ["1-0-0", "1-2-0", "1-2-3", "1-2-5"],
        ["1-0-0", "1-0-20260101"],
    ],
)
def test_probing_reaches_the_key_over_gaps(ask, registry, http_registry, versions):
    publish(registry, *versions)
    assert merged(ask(versions[-1], "--iglu", http_registry.url)) == versions
    assert len(http_registry.requests) == len(set(http_registry.requests)) < 120


@pytest.mark.parametrize("status, attempts", [(500, 3), (503, 3), (429, 3), (401, 1)])
def test_a_failure_is_never_taken_for_absence(ask, registry, http_registry, status, attempts):
    publish(registry, "1-0-0", "1-1-0")
    http_registry.answers[PATH + "1-0-1"] = status, b""
    result = ask("1-1-0", "--iglu", http_registry.url, code=1)
    assert f"HTTP {status}" in result.stderr and "no registry has" not in result.stderr
    assert http_registry.requests.count(PATH + "1-0-1") == attempts


def test_a_passing_failure_is_retried(ask, registry, http_registry):
    publish(registry, "1-0-0")
    http_registry.failures = [503, 429]
    assert merged(ask("1-0-0", "--iglu", http_registry.url)) == ["1-0-0"]


def test_a_registry_that_is_down_is_not_passed_over(ask, registry, other):
    publish(registry, "1-0-0")
    other.stop()
    stderr = ask("1-0-0", "--iglu", other.url, "--iglu", registry.path, code=1).stderr
    assert stderr.count("trying again") == 2 and other.url in stderr


@pytest.mark.parametrize("fault", ["stopped", 503, 401])
@pytest.mark.parametrize("configured", [True, False])
def test_a_registry_for_other_vendors_may_be_down(
    ask, registry, http_registry, other, configure, fault, configured
):
    publish(registry, "1-0-0", "1-0-1", "1-1-0")
    other.absent_status = fault
    if fault == "stopped":
        other.stop()
    words = ["--iglu", registry.path, "--iglu", other.url]
    if configured:
        ours, theirs = (http_registry.url, 1, ["com.acme"]), (other.url, 0, ["com.snowplow"])
        words = configure(repository(*ours), repository(*theirs))
    result = ask("1-1-0", *words)
    assert merged(result) == ["1-0-0", "1-0-1", "1-1-0"]
    assert result.stderr.count(other.url) == 1 and "trying again" not in result.stderr


def test_a_registry_that_may_hold_a_needed_version_is_waited_for(
    ask, registry, http_registry, other, configure
):
    publish(registry, "1-0-0", "1-0-2")
    other.stop()
    both = "--iglu", registry.path, "--iglu", other.url
    assert "1-0-1" in ask("1-0-2", *both, code=1).stderr
    # Probing for the first has passed the registry over for the second.
    said = ask("1-0-0", uri(f"{CLICK}/1-0-1"), *both, code=1).stderr
    assert "trying again" in said and "no registry has" not in said
    mirrors = (repository(url, 0, ["com.acme"]) for url in (http_registry.url, other.url))
    assert other.url in ask("1-0-0", *configure(*mirrors), code=1).stderr


@pytest.mark.parametrize(
    "status, lists, cache_size",
    [(503, False, 500), (403, False, 500), (503, True, 1), (403, True, 500), (401, True, 500)],
)
def test_the_last_good_answers_outlast_the_time_to_live(
    firn, kafka, registry, http_registry, configure, status, lists, cache_size
):
    folder = f"/schemas/{ticks.TICK}/jsonschema/"
    keys = [registry.add(f"{ticks.TICK}/{v}", {"n": "integer"}) for v in ("1-0-0", "1-0-2")]
    if lists:
        http_registry.answers[folder + "1"] = 200, json.dumps(keys).encode()
    config = configure(repository(http_registry.url), cacheTtl=1, cacheSize=cache_size)
    topic = kafka.create_topic()
    loader = firn.start_run(kafka, topic, *config, settings=ticks.QUICK)
    sent = []

    def load_one():
        sent.append(len(sent))
        kafka.produce(topic, [ticks.tick(sent[-1], "1-0-2")])
        ticks.await_rows(loader, firn.table, len(sent))

    load_one()
    http_registry.answers.clear()
    http_registry.failures = [status] * 10_000
    time.sleep(1)
    loader.wait_until(lambda: load_one() or "last good answers serve" in loader.stderr)
    load_one()

    http_registry.failures = []
    registry.add(f"{ticks.TICK}/1-0-2", {"n": "integer", "added": "string"})
    loader.wait_until(lambda: load_one() or "added" in json.dumps(firn.describe()["columns"]))
    assert "trying again" not in loader.stop().stderr
    assert ticks.loaded(firn) == sent


@pytest.mark.parametrize(
    "body, says",
    [(b"<html>Sign in</html>", "web page"), (b" " * 6_000_000, "larger than 5 MB")],
    ids=["page", "huge"],
)
def test_an_answer_that_is_no_schema(ask, http_registry, body, says):
    http_registry.answers[PATH + "1-0-0"] = 200, body
    assert says in ask("1-0-0", "--iglu", http_registry.url, code=1).stderr


def test_iglu_server_gets_its_key_and_its_listing_spares_probing(
    ask, registry, http_registry, configure
):
    versions = ["1-0-0", "1-0-5", "1-1-0"]
    publish(registry, *versions)
    listing = json.dumps([uri(f"{CLICK}/{version}") for version in versions])
    http_registry.answers[f"/api{PATH}1"] = 200, listing.encode()
    http_registry.api_key = "s3cret"
    config = configure(repository(http_registry.url + "/api/", apikey="s3cret"))
    assert merged(ask("1-1-0", *config)) == versions
    assert sorted(http_registry.requests) == [f"/api{PATH}{end}" for end in ["1", *versions, "2"]]


def test_a_listing_that_lacks_the_key_is_not_trusted(ask, registry, http_registry):
    publish(registry, "1-0-0", "1-0-1", "1-0-2")
    http_registry.answers[PATH + "1"] = 200, json.dumps([uri(f"{CLICK}/1-0-0")]).encode()
    assert merged(ask("1-0-2", "--iglu", http_registry.url)) == ["1-0-0", "1-0-1", "1-0-2"]


def test_the_key_follows_a_redirect_only_on_its_own_server(ask, http_registry, other, configure):
    publish(other.registry, "1-0-0")
    http_registry.answers[PATH + "1-0-0"] = 302, b"", {"Location": "/moved"}
    http_registry.answers["/moved"] = 302, b"", {"Location": other.url + PATH + "1-0-0"}
    url = http_registry.url.replace("//", "//ann:hunter2@")
    assert merged(ask("1-0-0", *configure(repository(url, apikey="s3cret")))) == ["1-0-0"]
    assert {headers["apikey"] for headers in http_registry.headers} == {"s3cret"}
    assert [(seen["apikey"], seen["Authorization"]) for seen in other.headers] == [(None, None)]


def test_redirects_neither_loop_nor_leave_http(ask, registry, http_registry):
    publish(registry, "1-0-0")
    targets = {PATH + "1-0-0": "redirects", registry.file(f"{CLICK}/1-0-0").as_uri(): '"file"'}
    for target, says in targets.items():
        http_registry.answers[PATH + "1-0-0"] = 302, b"", {"Location": target}
        assert says in ask("1-0-0", "--iglu", http_registry.url, code=1).stderr


def test_secrets_are_sent_but_never_printed(ask, http_registry, configure):
    url = http_registry.url.replace("//", "//ann:hunter2@") + "?token=t0ken"
    config = configure(repository(url, apikey="s3cret"))
    for status in (404, 401, 500):
        http_registry.absent_status = status
        stderr = ask("1-0-0", *config, code=1).stderr
        assert http_registry.url in stderr
        assert not any(secret in stderr for secret in ("hunter2", "t0ken", "s3cret"))
    assert http_registry.requests[0] == PATH + "1-0-0?token=t0ken"
    assert base64.b64decode(http_registry.headers[0]["Authorization"].split()[1]) == b"ann:hunter2"


def test_vendor_prefixes_outrank_priority_and_iglu_outranks_both(
    ask, registry, http_registry, other, configure
):
    registry.add(f"{CLICK}/1-0-0", {"a": "string"})
    other.registry.add(f"{CLICK}/1-0-0", {"b": "string"})
    a, b = http_registry.url, other.url
    assert merged(ask("1-0-0", *configure(repository(a, 5), repository(b, 1)))) == ["b"]
    claiming = repository(a, 5, ["com.ac"]), repository(b, 1, ["org"])
    assert merged(ask("1-0-0", *configure(*claiming))) == ["a"]
    assert merged(ask("1-0-0", *configure(*claiming), "--iglu", b)) == ["b"]


def test_an_embedded_repository_is_ignored_with_a_note(ask, registry, http_registry, configure):
    publish(registry, "1-0-0")
    embedded = {"name": "Built in", "connection": {"embedded": {"path": "/iglu"}}}
    result = ask("1-0-0", *configure(embedded, repository(http_registry.url), cacheSize=0))
    assert merged(result) == ["1-0-0"]
    assert "embedded repository 'Built in'" in result.stderr


@pytest.mark.parametrize(
    "repositories, data, says",
    [
        ([], {"cacheTtl": "long"}, "'cacheTtl' must be"),
        ([], {"cacheSize": -1}, "'cacheSize' must be"),
        ([{"name": "x"}], {}, "needs 'connection.http.uri'"),
        ([repository("http://127.0.0.1", prefixes="com")], {}, "'vendorPrefixes' must be"),
    ],
)
def test_a_wrong_configuration_names_the_place(ask, configure, repositories, data, says):
    stderr = ask("1-0-0", *configure(*repositories, **data), code=2).stderr
    assert "resolver.json': line 1, column" in stderr and says in stderr


HOCON_RESOLVER = """# No braces, no commas.
data.repositories = [{
  name = Acme
  connection.http { uri = ${REGISTRY}/api, apikey = ${IGLU_KEY} }
}]
"""


@pytest.mark.parametrize("path", ["resolver.hocon", "/dev/stdin"])
def test_a_configuration_may_be_hocon(ask, registry, http_registry, tmp_path, path):
    publish(registry, "1-0-0")
    http_registry.api_key = "s3cret"
    (tmp_path / "resolver.hocon").write_text(HOCON_RESOLVER)
    env = {"REGISTRY": http_registry.url, "IGLU_KEY": "s3cret"}
    assert merged(ask("1-0-0", "--iglu-config", path, env=env, stdin=HOCON_RESOLVER)) == ["1-0-0"]


@pytest.mark.parametrize(
    "text, says",
    [
        ("\ndata.cacheTtl = ${NO_SUCH_VARIABLE}", "resolver.conf:2: "),
        ('{"repositories": [],\n"cacheTtl" 5}', "resolver.conf:2: "),
        ('{"repositories": [],\n"cacheTtl": "long"}', "resolver.conf': line 2, column 13: "),
        ("repositories = []\ncacheTtl = long", "resolver.conf': 'cacheTtl' must be"),
    ],
)
def test_an_error_gives_only_lines_of_the_file_itself(ask, tmp_path, text, says):
    (tmp_path / "resolver.conf").write_text(text)
    assert says in ask("1-0-0", "--iglu-config", "resolver.conf", code=2).stderr
