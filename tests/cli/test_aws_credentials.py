"""Where AWS credentials come from. The fake also plays STS and the metadata services."""

import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest

from support.events import enriched
from support.fake_cloud import Reply, error, refuse, xml

ROLE = "arn:aws:iam::1:role/loader"


@pytest.fixture(autouse=True)
def without_keys(firn, cloud):
    del firn.env["AWS_ACCESS_KEY_ID"], firn.env["AWS_SECRET_ACCESS_KEY"]
    cloud.put("in", enriched().encode())


def keys(key_id, seconds=3600, token_name="Token"):
    expiry = (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()
    secrets = {"SecretAccessKey": "hunter2", token_name: f"token-of-{key_id}"}
    return {"AccessKeyId": key_id, "Expiration": expiry, **secrets}


def give(body):
    return lambda *_: Reply(body=body)


def signer(request):
    return request.headers["authorization"].partition("Credential=")[2].partition("/")[0]


def load(firn, cloud, code=0, **env):
    """The key ids that signed for the bucket, or the error."""
    cloud.requests.clear()
    said = firn.load("s3://b/in", "--dry-run", stdin="not for others", env=env, code=code).stderr
    assert "hunter2" not in said
    return said if code else [signer(request) for request in cloud.seen("GET /b/")]


def play_sts(cloud):
    """Returns the forms that it gets."""
    forms = []

    def answer(request, _):
        forms.append(dict(parse_qsl(request.body.decode())))
        action, granted = forms[-1]["Action"], keys(f"ROLE{len(forms)}", token_name="SessionToken")
        result = xml(f"{action}Result", xml("Credentials", **granted))
        return Reply(body=xml(f"{action}Response", result))

    cloud.on(r"POST /\?", always=answer)
    return forms


def write_aws_file(firn, name, text):
    (firn.folder / "home/.aws").mkdir(parents=True, exist_ok=True)
    (firn.folder / "home/.aws" / name).write_bytes(text.encode())


def test_profiles_yield_to_the_environment(firn, cloud):
    secret = "aws_secret_access_key = hunter2"
    write_aws_file(
        firn,
        "config",
        f"[default]\naws_access_key_id = CONFIG\n{secret}\n"
        "[profile  work ] # mine\nregion=eu-west-1\ns3 =\n  region = nested\n"
        "[work]\nregion = untitled\n",
    )
    write_aws_file(
        firn,
        "credentials",
        f"\ufeff[work]\r\n; note\r\n  AWS_ACCESS_KEY_ID=WORK\r\n  {secret}\r\n"
        "  aws_session_token = a=b\r\n",
    )
    assert load(firn, cloud) == ["CONFIG"] * 2
    assert load(firn, cloud, AWS_PROFILE="work") == ["WORK"] * 2
    assert "/eu-west-1/s3/" in cloud.requests[0].headers["authorization"]
    assert cloud.requests[0].headers["x-amz-security-token"] == "a=b"
    assert load(firn, cloud, AWS_ACCESS_KEY_ID="ENV\n", AWS_SECRET_ACCESS_KEY="s") == ["ENV"] * 2


def test_roles_are_assumed_along_a_chain(firn, cloud):
    forms = play_sts(cloud)
    (firn.folder / "keys").write_text(json.dumps(keys("PROCESS", token_name="SessionToken")))
    write_aws_file(
        firn,
        "config",
        f"[default]\nrole_arn = {ROLE}\nsource_profile = middle\nexternal_id = a&b\n"
        "[profile middle]\nrole_arn = other\nsource_profile = base\n"
        "[profile base]\ncredential_process = cat - keys\n"
        "[profile circle]\nrole_arn = other\nsource_profile = circle\n"
        "[profile failing]\ncredential_process = cat keys; false\n"
        "[profile half]\naws_secret_access_key = hunter2\n"
        "[profile sso]\nsso_session = company\n",
    )
    assert load(firn, cloud) == ["ROLE2"] * 2
    assert [signer(request) for request in cloud.seen("POST")] == ["PROCESS", "ROLE1"]
    assert (forms[1]["RoleArn"], forms[1]["ExternalId"]) == (ROLE, "a&b")
    assert "both its id and its secret" in load(firn, cloud, 2, AWS_PROFILE="half")
    assert "leads in a circle" in load(firn, cloud, 2, AWS_PROFILE="circle")
    assert "'credential_process' failed" in load(firn, cloud, 1, AWS_PROFILE="failing")
    assert "export-credentials --profile sso" in load(firn, cloud, 2, AWS_PROFILE="sso")


def test_a_web_identity_is_exchanged(firn, cloud):
    cloud.on("POST", refuse(400, "IDPCommunicationError"))
    forms = play_sts(cloud)
    (firn.folder / "jwt").write_text("a.b+c\n")
    assert load(firn, cloud, AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE="jwt") == ["ROLE1"] * 2
    assert (forms[0]["RoleArn"], forms[0]["WebIdentityToken"]) == (ROLE, "a.b+c")
    assert cloud.requests[-1].headers["x-amz-security-token"] == "token-of-ROLE1"


def test_a_profiles_role_outranks_a_web_identity_and_its_keys_do_not(firn, cloud):
    forms = play_sts(cloud)
    (firn.folder / "jwt").write_text("pod")
    write_aws_file(
        firn,
        "config",
        "[profile other]\nrole_arn = theirs\nsource_profile = pod\nduration_seconds = 900\n"
        "[profile pod]\nrole_arn = pods\nweb_identity_token_file = jwt\n"
        "[profile keys]\naws_access_key_id = KEYS\naws_secret_access_key = hunter2\n",
    )

    def roles(**env):
        forms.clear()
        assert load(firn, cloud, **env) == [f"ROLE{len(forms)}"] * 2
        return [form["RoleArn"] for form in forms]

    identity = {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": "jwt"}
    assert roles(AWS_PROFILE="other", **identity) == ["pods", "theirs"]
    assert forms[1]["DurationSeconds"] == "900"
    assert roles(AWS_DEFAULT_PROFILE="other", **identity) == ["pods", "theirs"]
    assert roles(AWS_PROFILE="keys", **identity) == [ROLE]
    assert roles(AWS_PROFILE="pod", AWS_ROLE_ARN=ROLE) == [ROLE]
    assert "has no role" in load(firn, cloud, 2, AWS_WEB_IDENTITY_TOKEN_FILE="jwt")


def test_a_process_ranks_between_the_keys_of_the_two_files(firn, cloud):
    (firn.folder / "keys").write_text(json.dumps(keys("PROCESS")))
    static = "[default]\naws_access_key_id = KEYS\naws_secret_access_key = hunter2\n"
    write_aws_file(firn, "config", static + "credential_process = cat keys\n")
    assert load(firn, cloud) == ["PROCESS"] * 2
    write_aws_file(firn, "credentials", static)
    assert load(firn, cloud) == ["KEYS"] * 2


def test_a_containers_keys_are_renewed_when_they_expire_or_are_refused(firn, cloud):
    (firn.folder / "token").write_text("pod\n")
    firn.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{cloud.url}/keys"
    cloud.on("/keys", give(keys("OLD", seconds=0)), give(keys("REFUSED")), give(keys("NEW")))
    cloud.on("/b/in", None, refuse(400, "ExpiredToken"))
    signers = load(firn, cloud, AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE="token")
    assert signers == ["OLD", "REFUSED", "NEW"]
    assert cloud.requests[0].headers["authorization"] == "pod"


@pytest.mark.parametrize("needs_token", [True, False])
def test_an_instance_has_a_role(firn, cloud, needs_token):
    def guarded(body):
        def answer(request, _):
            has_token = request.headers.get("x-aws-ec2-metadata-token") == "session"
            return Reply(body=body) if has_token == needs_token else error(401)

        return answer

    cloud.on("PUT /latest/api/token", give("session") if needs_token else refuse(405))
    cloud.on(r"/latest/meta-data/iam/security-credentials/\?", guarded("loader\n"))
    cloud.on("/security-credentials/loader", guarded(keys("INSTANCE")))
    assert load(firn, cloud, AWS_EC2_METADATA_SERVICE_ENDPOINT=cloud.url) == ["INSTANCE"] * 2


def test_without_credentials_only_a_public_bucket_is_read(firn, cloud):
    said = load(firn, cloud, 1)
    assert "no AWS credentials" in said and "AWS_NO_SIGN_REQUEST" in said and "again" not in said
    assert not cloud.requests

    firn.load("s3://b/in", env={"AWS_NO_SIGN_REQUEST": "true"})
    assert all("authorization" not in request.headers for request in cloud.requests)
