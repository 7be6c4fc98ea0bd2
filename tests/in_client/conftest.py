import contextlib

import pytest

from agent_pacer.rehearsal.script import Reply
from tests.scenes import BRIDGE_LOADS, Production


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
