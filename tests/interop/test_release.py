"""The Action and the pre-commit hook, against a release that is served on loopback."""

import functools
import os
import re
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from support import ROOT
from support.lint import git

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "firn"
BROKEN = "schemas/com.acme/broken/jsonschema/1-0-0"


def output_of(*command, cwd=ROOT, **how):
    return subprocess.check_output(command, cwd=cwd, text=True, **how).strip()


VERSION = output_of("packaging/version")
NAME = f"firn-{VERSION}-{os.uname().machine}"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """The program under test, bundled with this machine's libraries."""
    tree = tmp_path_factory.mktemp("bundle") / NAME
    (tree / "bin").mkdir(parents=True)
    shutil.copy(os.environ.get("FIRN", ROOT / "build/firn"), tree / "bin/firn")
    output_of("packaging/bundle", tree)
    output_of("tar", "-I", "gzip -1", "-cf", f"{NAME}.tar.gz", NAME, cwd=tree.parent)
    return tree


@pytest.fixture
def release(tree, tmp_path, firn):
    """Returns the folder of the release's files. `firn.env` names its repository."""
    folder = tmp_path / f"site/acme/firn/releases/download/v{VERSION}"
    folder.mkdir(parents=True)
    shutil.copy(tree.parent / f"{NAME}.tar.gz", folder)
    (folder / "SOURCE_DIGEST").write_text(output_of("packaging/source-digest"))
    (folder / "SHA256SUMS").write_text(output_of("sha256sum", *os.listdir(folder), cwd=folder))
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        firn.env |= {
            "FIRN_REPOSITORY": f"http://127.0.0.1:{server.server_port}/acme/firn",
            "XDG_CACHE_HOME": str(tmp_path / "cache"),
        }
        yield folder
        server.shutdown()


@pytest.fixture
def project(tmp_path):
    """A user's repository, with one schema that is no JSON."""
    file = tmp_path / "project" / BROKEN
    file.parent.mkdir(parents=True)
    file.write_text("{")
    git(tmp_path / "project", "init")
    git(tmp_path / "project", "add", ".")
    return tmp_path / "project"


def run_action(firn, project):
    """Runs the Action's shell steps as a runner does, until one fails. Returns the last one run."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    server, _, repository = firn.env["FIRN_REPOSITORY"].rpartition("/acme/")
    context = {f"inputs.{name}": spec["default"] for name, spec in action["inputs"].items()}
    context |= {"github.server_url": server, "github.action_repository": f"acme/{repository}"}
    outputs = firn.folder / "outputs"

    def evaluate(match):
        return next(filter(None, map(context.get, match[1].split(" || "))), "")

    for step in (step for step in action["runs"]["steps"] if "run" in step):
        env = {k: re.sub(r"\$\{\{ (.*?) \}\}", evaluate, v) for k, v in step["env"].items()}
        env |= {"GITHUB_ACTION_PATH": ROOT, "GITHUB_OUTPUT": outputs, "FIRN_REPOSITORY": ""}
        outputs.write_text("")
        shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            shell, cwd=project, env=firn.env | env, capture_output=True, text=True
        )
        if done.returncode:
            break
        for name, value in re.findall(r"(\w+)=(.*)", outputs.read_text()):
            context[f"steps.{step.get('id')}.outputs.{name}"] = value
    return done


def test_the_action_downloads_the_release_once(firn, release, project):
    assert f"::error file={BROKEN}" in run_action(firn, project).stdout
    shutil.rmtree(release)
    assert f"::error file={BROKEN}" in run_action(firn, project).stdout


def test_the_action_refuses_a_damaged_archive(firn, release, project):
    with open(release / f"{NAME}.tar.gz", "ab") as archive:
        archive.write(b"\0")
    done = run_action(firn, project)
    assert done.returncode == 1 and "does not match its checksum" in done.stderr
    assert not list(firn.folder.glob("cache/firn/bundles/*"))


@pytest.mark.skipif(not os.environ.get("BUILD_ACTION"), reason="slow; make dist-test runs it")
def test_the_action_builds_other_sources_once(firn, release, project):
    (release / "SOURCE_DIGEST").write_text("other")
    (release / f"{NAME}.tar.gz").unlink()
    firn.env["BUILD"] = "build/action"
    assert f"::error file={BROKEN}" in run_action(firn, project).stdout
    firn.env["CC"] = "false"
    assert f"::error file={BROKEN}" in run_action(firn, project).stdout


def test_pre_commit_needs_no_firn(firn, release, project):
    # pre-commit clones a repository, so commit the tree as it is now.
    origin = firn.folder / "origin"
    git(firn.folder, "init", origin)
    sources = [".pre-commit-hooks.yaml", "packaging", "*.c", "*.h"]
    git(ROOT, f"--git-dir={origin}/.git", f"--work-tree={ROOT}", "add", *sources)
    git(origin, "commit", "-m", "Release")
    git(origin, "tag", "v1.0")
    hook = {"repo": str(origin), "rev": "v1.0", "hooks": [{"id": "firn-lint"}]}
    (project / ".pre-commit-config.yaml").write_text(yaml.dump({"repos": [hook]}))
    pins = [CACHE / "pre-commit", "pre-commit==4.7.0"]
    tools = output_of("scripts/pinned-python", "/usr/bin/python3", *pins)

    def run_hook():
        command = [f"{tools}/bin/pre-commit", "run", "--all-files"]
        env = firn.env | {"PATH": "/usr/bin:/bin"}
        return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True).stdout

    digest = (release / "SOURCE_DIGEST").read_text()
    (release / "SOURCE_DIGEST").write_text("other")
    assert "set the hook's rev to a release's tag" in run_hook()
    (release / "SOURCE_DIGEST").write_text(digest)
    assert f"{BROKEN}:1:" in run_hook()


def test_the_bundle_passes_on_its_environment_as_it_was(firn, tree, project):
    """LD_LIBRARY_PATH or GCONV_PATH would make git load libraries of another system."""
    spy = firn.folder / "git"
    spy.write_text(f'#!/bin/sh\nenv >"{spy}.env"\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    git(project, "commit", "-m", "Publish")
    firn.env = {"PATH": f"{firn.folder}:/usr/bin", "SSL_CERT_FILE": "/own.pem"}
    seen = []
    for binary in (firn.binary, tree / "bin/firn"):
        firn.binary = binary
        assert firn("lint", "--json", "--against", "HEAD", project / "schemas", code=None).json
        seen.append(sorted(Path(f"{spy}.env").read_text().splitlines()))
    assert seen[0] == seen[1]


def test_actionlint_finds_nothing_in_the_workflows():
    prefix = output_of("scripts/conda-prefix", "actionlint=1.7.12")
    assert output_of(f"{prefix}/bin/actionlint", *ROOT.glob(".github/workflows/*")) == ""
