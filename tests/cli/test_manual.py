"""The README and the runbook work word for word, and every link leads somewhere.

tests/interop/test_cloud_examples.py follows the guides for the clouds.
"""

import json
import re
import shutil

import pytest

from support import ROOT, accepts, free_port
from support.events import enriched, self_describing
from support.manual import Page, served_registry
from support.program import json_lines

CLICK = "unstruct_event_com_acme_ad_click_1"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def loader(firn, kafka):
    """The two files of a loader that reads the topic `enriched` into `firn.table`."""
    kafka.create_topic("enriched", partitions=2)
    config = {
        "input": {"bootstrapServers": kafka.brokers, "topicName": "enriched"},
        "output": {"good": {"location": str(firn.table)}},
        "windowing": "200 ms",
    }
    (firn.folder / "config.hocon").write_text(json.dumps(config))
    with served_registry(firn):
        yield ["--config", "config.hocon", "--iglu-config", "resolver.json"]


def publish(firn, version):
    text = (ROOT / "examples/repair/schemas/com.acme/ad_click/jsonschema" / version).read_text()
    firn.registry.add_text(f"com.acme/ad_click/{version}", text)


def click(version, cost, **fields):
    data = self_describing(f"com.acme/ad_click/{version}", {"cost": cost})
    return enriched(data, **{"collector_tstamp": "2026-01-06 10:00:00"} | fields)


def costs(firn):
    return sorted(data["cost"] for data in firn.column(CLICK))


def follow_plain_json(page):
    results = [page.run(f"firn {command}") for command in ("infer", "load", "scan")]
    assert [result.stderr for result in results] == ["", "", ""]
    orders = [row["unstruct_event_com_acme_order_1"] for row in json_lines(results[-1].stdout)]
    assert [order["items"][0]["price"] for order in orders] == [4.5, 12]


def test_the_readme(firn, kafka, loader):
    publish(firn, "1-0-0")
    kafka.produce("enriched", [click("1-0-0", 25)])
    with Page(firn, "README.md") as readme:
        readme.leave("make ", "export PATH=")  # `make clean-test` runs these.
        readme.run("firn load")
        assert "_recovered_" in readme.run("firn status").stdout
        readme.run("firn check")
        stream = readme.start("firn run")
        stream.wait_for_log("committed 1 row")
        stream.stop()
        assert costs(firn) == [25]
        follow_plain_json(readme)


def test_the_page_on_plain_json(firn):
    with Page(firn, "docs/plain-json.md") as page:
        page.leave("firn load events.jsonl")
        follow_plain_json(page)


def heal_the_schema(firn, runbook):
    assert "'cost' is string" in runbook.run("firn columns").stdout
    assert "_recovered_" in runbook.run("firn view").stdout
    publish(firn, "1-0-2")
    shutil.copytree(
        firn.registry.file("com.acme/ad_click/1-0-0").parents[3], firn.folder / "schemas"
    )
    shutil.rmtree(firn.folder / "schemas/com.example")
    runbook.run("firn lint")
    assert "1 would move" in runbook.run("firn repair").stdout
    assert "the column is dropped" in runbook.run("firn repair").stdout
    assert costs(firn) == [25, 40, 100]


def load_the_failed_event(firn, runbook):
    assert "1 pending" in runbook.run("firn failed").stdout
    firn.registry.add(
        "com.acme/ad_click/1-0-3", {"cost": {"type": "integer", "minimum": 0, "maximum": 9}}
    )
    runbook.run("firn failed")
    assert costs(firn) == [7, 25, 40, 100] and firn.failed_events() == []


def catch_up(firn, runbook, loader):
    probe = {"monitoring.healthProbe.port": free_port()}
    stream = firn.start("run", *loader, settings=probe)
    stream.wait_until(lambda: accepts(*probe.values()))
    stream.wait_until(lambda: firn("health", settings=probe, code=None).code == 0, "health")
    runbook.run("firn health", settings=probe)
    runbook.run("firn check")
    assert "offset 4, lag 0" in runbook.run("firn offsets").stdout
    runbook.run("firn optimize")
    stream.stop()


def fill_the_gap(firn, runbook, loader, kafka):
    expired, kept = (click("1-0-0", n, collector_tstamp=f"2026-01-0{n} 10:00:00") for n in (5, 8))
    kafka.produce("enriched", [kept], partition=0)
    (firn.folder / "archive").mkdir()
    (firn.folder / "archive/a.tsv").write_text(f"{expired}\n{kept}\n")
    runbook.run("firn offsets")
    firn("run", *loader, "--until-caught-up")
    runbook.run("firn replay")
    assert costs(firn) == [5, 7, 8, 25, 40, 100]


def test_the_runbook(firn, kafka, loader):
    publish(firn, "1-0-0")
    publish(firn, "1-0-1")
    ann = {"user_id": "ann@example.org", "domain_userid": "cookie-1"}
    events = [
        click("1-0-0", 25, **ann),
        click("1-0-0", 40),
        click("1-0-1", "100"),
        click("1-0-3", 7),
    ]
    kafka.produce("enriched", events, partition=1)
    firn("run", *loader, "--until-caught-up", settings={"exitOnMissingIgluSchema": False})

    with Page(firn, "docs/runbook.md") as runbook:
        assert f"{CLICK}_0_1_recovered_" in runbook.run("firn status").stdout
        heal_the_schema(firn, runbook)
        load_the_failed_event(firn, runbook)
        catch_up(firn, runbook, loader)
        fill_the_gap(firn, runbook, loader, kafka)

        assert "cookie-1" in runbook.run("firn scan").stdout
        runbook.run("firn erase")
        runbook.run("firn erase")
        runbook.run("firn vacuum")
        assert costs(firn) == [5, 7, 8, 40, 100] and len(firn.history()) == 1

        runbook.run("firn --version")
        runbook.run("firn check")
        runbook.run("firn run")
        assert costs(firn) == [5, 7, 8, 40, 100]


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def anchors(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return set(map(anchor_of, headings))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/[\w-]+\.md", (ROOT / "README.md").read_text()))
    assert listed == {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}


def test_the_runbook_names_each_alert_in_the_section_that_the_alert_links_to():
    rules = (ROOT / "deploy/prometheus-rules.yaml").read_text()
    linked = re.findall(r"alert: (\w+).*?runbook: docs/runbook.md#(\S+)", rules, re.DOTALL)
    named = [
        (alert, anchor_of(section.splitlines()[0]))
        for section in (ROOT / "docs/runbook.md").read_text().split("\n## ")
        for alert in re.findall(r"`(Firn\w+)`", section)
    ]
    assert len(linked) == rules.count("alert: ") and sorted(linked) == sorted(named)
