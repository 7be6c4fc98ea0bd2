"""Each usual way of getting pacer holds a limit, or refuses the work. These fetch pacer's dependencies."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.in_client.test_doctor import doctor
from tests.in_client.test_installs import CHECKOUT, RUNAWAY, assert_holds_once, with_pacer_on_the_path
from tests.scenes import newer_clients_only

UV, PIPX = (Path(sysconfig.get_path("scripts"), name) for name in ("uv", "pipx"))
# How this machine reaches its package index. Only the installers get these.
INDEX = {name: one for name, one in os.environ.items() if name.startswith(("PIP_", "UV_", "SSL_CERT"))}
INDEX |= {name: one for name, one in os.environ.items() if name.upper().endswith("_PROXY")}


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """The files as they are now, in a repository of their own and in a wheel."""
    folder = tmp_path_factory.mktemp("sources")
    unwanted = shutil.ignore_patterns(".git", ".venv", ".tools", "__pycache__", ".*_cache", "tests", "runtime")
    shutil.copytree(CHECKOUT, folder / "pacer", ignore=unwanted)
    identity = ["-c", "user.name=pacer", "-c", "user.email=pacer@example.invalid"]
    for command in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "pacer"]):
        subprocess.run(["git", *command], cwd=folder / "pacer", check=True)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=CHECKOUT, check=True)
    caches = {"UV_CACHE_DIR": str(folder / "uv"), "PIP_CACHE_DIR": str(folder / "pip"), "UV_SYSTEM_CERTS": "1"}
    wheel = str(next(folder.glob("*.whl")))
    return {
        "wheel": wheel,
        "git": f"git+{(folder / 'pacer').as_uri()}",
        "folder": folder / "pacer",
        "env": INDEX | caches,
    }


def fetch(stage, sources, *command):
    done = stage.run(*command, env=sources["env"] | {"UV_PYTHON": os.path.realpath(sys.executable)}, timeout=400)
    assert done.returncode == 0, done.stderr
    return done


def install(stage, sources, tool, source):
    """Returns the `pacer` program."""
    if tool == "uv":
        fetch(stage, sources, UV, "tool", "install", source)
    elif tool == "pipx":
        fetch(stage, sources, PIPX, "install", source)
    else:
        fetch(stage, sources, sys.executable, "-m", "venv", "--without-pip", stage.home / ".local")
        pip = (sys.executable, "-m", "pip", "--python", stage.home / ".local/bin/python")
        fetch(stage, sources, *pip, "install", "--no-compile", source)
    return stage.home / ".local/bin/pacer"


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("tool", ["pip", "pipx", "uv"])
def test_a_limit_holds_and_a_lost_library_refuses_work_with_the_cure_for_that_tool(bare, sources, tool, source):
    stage = bare(RUNAWAY)
    assert "pacer doctor" in stage.run(install(stage, sources, tool, sources[source]), "install").stdout
    assert_holds_once(stage)
    shutil.rmtree(next(stage.home.glob(".local/**/site-packages/pydantic")))
    stage.api.requests.clear()
    result = stage.claude("+8k go").result
    assert not stage.api.requests
    assert {"pip": "-m pip install", "pipx": "pipx install", "uv": "uv tool install"}[tool] in result
    assert Path(sources[source]).name in result


def test_a_copy_in_uv_s_cache_is_not_registered(bare, sources):
    stage = bare()
    command = (UV, "tool", "run", "--from", sources["wheel"], "pacer", "install")
    done = stage.run(*command, env=sources["env"] | {"UV_PYTHON": os.path.realpath(sys.executable)}, timeout=400)
    assert (done.returncode, "uv tool install" in done.stderr) == (1, True)
    assert not (stage.home / ".claude").exists()


def test_the_doctor_works_from_a_user_site(bare, sources):
    stage, python = bare(), os.path.realpath(sys.executable)
    site = Path(stage.run(python, "-m", "site", "--user-site").stdout.strip())
    fetch(stage, sources, UV, "pip", "install", "--target", site, sources["wheel"])
    stage.try_pacer = lambda *words, **options: stage.run(python, "-m", "agent_pacer", *words, **options)
    stage.try_pacer("install")
    assert "A runaway agent was stopped" in doctor(stage).stdout


@newer_clients_only("modules in a marketplace's plugin")
def test_the_marketplace_s_plugin_says_how_to_get_the_package_and_then_holds(bare, sources):
    stage = bare(RUNAWAY)
    for command in (("marketplace", "add", sources["folder"]), ("install", "pacer@pacer")):
        assert stage.run(stage.client, "plugin", *command).returncode == 0
    assert "uv tool install '/" in stage.claude("+8k go").result
    assert not stage.api.requests
    with_pacer_on_the_path(stage)
    assert_holds_once(stage)
    done = doctor(stage)
    assert (done.returncode, "bridge is live" in done.stdout) == (0, True), done.stdout
