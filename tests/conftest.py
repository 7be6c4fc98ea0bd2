import contextlib
import functools
import os
import subprocess

import pytest
from hypothesis import settings

from agent_pacer.rehearsal.script import Reply
from tests.scenes import BRIDGE_LOADS, Production

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=5_000)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees or touches the home of whoever runs it."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "ANTHROPIC", "PACER", "XDG_", "GIT_", "MAX_THINKING")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    return folder


@functools.cache
def _has_reftable():
    return "--ref-format" in subprocess.run(["git", "init", "-h"], capture_output=True, text=True).stdout


@pytest.fixture(params=["files", "reftable"])
def ref_format(request, home, monkeypatch):
    """Each repository that the test makes stores its refs in this way."""
    if request.param == "reftable" and not _has_reftable():
        pytest.skip("this git has no reftable format, which came in 2.45")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", request.param)


@pytest.fixture
def bare():
    """Makes stages on which pacer is not yet installed."""
    with contextlib.ExitStack() as stages:
        yield lambda script=lambda _: Reply(): stages.enter_context(Production(script))


def _installing(bare, transport):
    def make(script=lambda _: Reply(), policy=None):
        stage = bare(script)
        stage.bridged = transport == "bridge" and BRIDGE_LOADS
        if transport == "bridge" and not BRIDGE_LOADS and "pool = " in (policy or "").replace("pool = 0", ""):
            pytest.skip("without the bridge, a pool needs --hooks-only")
        if policy:
            stage.policy(policy)
        stage.pacer("install", *(["--hooks-only"] if transport == "scripts" else []))
        return stage

    return make


@pytest.fixture(params=["bridge", "scripts"])
def play(bare, request):
    """Makes stages with pacer installed, once for each transport."""
    return _installing(bare, request.param)


@pytest.fixture
def bridge(bare):
    if not BRIDGE_LOADS:
        pytest.skip("this client loads no hooks module")
    return _installing(bare, "bridge")


@pytest.fixture
def scripts(bare):
    return _installing(bare, "scripts")
