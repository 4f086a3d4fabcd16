"""The guides and the files in examples/clouds load events, with the addresses of local servers."""

import shutil

import pytest

from support import ROOT
from support.manual import Page, served_registry
from support.pubsub.project import Topic
from support.readers import bucket_rows
from support.ticks import loaded, ticks
from support.token_broker import CONNECTION_STRING, EVENT_HUBS

pytest_plugins = [
    "support.bigquery.fixtures",
    "support.kinesis_fixtures",
    "support.pubsub.fixtures",
    "support.token_broker",
]
pytestmark = pytest.mark.usefixtures("tick_schema")

EVENTS = [*ticks(3), "broken"]
GUIDES = {"aws": "docs/aws.md", "gcp": "docs/google-cloud.md", "azure": "docs/azure.md"}


def load(firn, name, addresses):
    """Follows the cloud's guide, without the settings with which fixtures speed a loader up."""
    settings = {key: value for key, value in firn.settings.items() if "endpoint" in key.lower()}
    firn.settings = {}
    with Page(firn, GUIDES[name.split("-")[0]]) as guide, served_registry(firn):
        guide.leave("gcloud ", "firn replay ")
        guide.run("cp ")
        if f"examples/clouds/{name}.hocon" not in guide.done[-1]:
            assert f"Start from `examples/clouds/{name}.hocon`" in guide.text
            shutil.copy(ROOT / f"examples/clouds/{name}.hocon", firn.folder / "config.hocon")
        guide.run("firn settings", env={"AZURE_STORAGE_CONNECTION_STRING": ""})
        firn.settings = settings
        guide.run("firn check", settings=addresses)
        guide.run("firn run", settings=addresses)
        assert "3 rows" in guide.run("firn status", settings=addresses).stdout


def numbers(rows):
    return sorted(int(row["txn_id"]) for row in rows)


def in_dataset(fake):
    project, dataset, _ = fake.target.id.split(".")
    return {"output.good.project": project, "output.good.dataset": dataset}


def on_kinesis(firn, account, name, addresses):
    enriched, failed = account.create_stream(), account.create_stream()
    enriched.send(EVENTS)
    addresses |= {
        "input.streamName": enriched.name,
        "output.bad.streamName": failed.name,
        "output.bad.customEndpoint": account.settings["input.customEndpoint"],
    }
    load(firn, name, addresses)
    assert len(failed.read()) == 1


def test_aws_lake(firn, account, s3, glue):
    on_kinesis(firn, account, "aws-lake", {"output.good.location": s3.uri.replace("s3:", "s3a:")})
    glue._properties |= s3.pyiceberg_properties
    table = glue.pyiceberg.load_table("snowplow.events")
    assert numbers(table.scan(selected_fields=("txn_id",)).to_arrow().to_pylist()) == [0, 1, 2]


def test_aws_bigquery(firn, account, fake):
    on_kinesis(firn, account, "aws-bigquery", in_dataset(fake))
    assert numbers(fake.target.rows()) == [0, 1, 2]


def on_pubsub(firn, project, name, addresses):
    enriched, failed = Topic(project), Topic(project)
    enriched.publish(EVENTS)
    addresses |= {"input.subscription": enriched.subscription, "output.bad.topic": failed.name}
    # Only so that the test need not wait long for the end of the backlog.
    load(firn, name, addresses | {"input.quietPeriod": "1s"})
    assert len(failed.pull()) == 1


def test_gcp_lake(firn, project, cloud):
    firn.table = "gs://b/events"
    on_pubsub(firn, project, "gcp-lake", {"output.good.location": firn.table})
    assert "events/_delta_log/00000000000000000000.json" in cloud.objects
    assert loaded(firn) == [0, 1, 2]


def test_gcp_bigquery(firn, project, fake):
    on_pubsub(firn, project, "gcp-bigquery", in_dataset(fake))
    assert numbers(fake.target.rows()) == [0, 1, 2]


def test_azure(firn, strict, issuer, preload, azure, fake):
    """Both files are in one test, so that only one worker starts this broker."""
    firn.env |= preload("resolve_here") | issuer.azure_environment("machine", firn.folder)
    firn.env |= {
        "SSL_CERT_FILE": strict.authority,
        "EVENT_HUBS_CONNECTION_STRING": CONNECTION_STRING,
    }
    for topic in ("enriched", "failed"):
        strict.create_topic(topic)
    strict.produce("enriched", EVENTS)
    brokers = {
        "input.bootstrapServers": strict.addresses["SECURE"].replace("127.0.0.1", EVENT_HUBS)
    }
    brokers["output.bad.bootstrapServers"] = brokers["input.bootstrapServers"]

    load(firn, "azure-bigquery", brokers | in_dataset(fake))
    firn.settings = {}
    load(firn, "azure-lake", brokers | {"output.good.location": azure.uri})

    assert numbers(fake.target.rows()) == [0, 1, 2]
    assert numbers(bucket_rows(azure, azure.uri, ["txn_id"])) == [0, 1, 2]
    assert len(strict.consume("failed")) == 2 and issuer.tokens
