"""What is registered can change under an open session. Its limits hold all the same."""

import json
import time

import pytest

from agent_pacer.rehearsal.script import Reply, search
from tests.namespaces import deploy
from tests.scenes import CLOCK, eventually
from tests.terminal import interactive

NOTICED_SECONDS = 8  # the client takes a while to see that a file has changed
NO_BRIDGE = {"pluginConfigs": {"cc-plugin-sec-default@builtin": {"options": {"allowManagedModsOnly": True}}}}


def runaway(request):
    return Reply([search()] if request.step < 40 else [], output=1000)


def assert_holds(stage, terminal):
    before = len(stage.api.of("main"))
    terminal.say("+4k go")
    eventually(lambda: len(stage.api.of("main")) >= before + 4)
    time.sleep(2)
    assert [bool(CLOCK.search(request.news)) for request in stage.api.of("main")[before:]] == [True] * 4


def test_the_scripts_take_over_from_a_bridge_that_is_uninstalled(bridge):
    stage = bridge(runaway)
    with interactive(stage) as terminal:
        assert_holds(stage, terminal)
        stage.pacer("install", "--hooks-only")
        time.sleep(NOTICED_SECONDS)
        assert_holds(stage, terminal)


@pytest.mark.parametrize("settings", [{"cleanupPeriodDays": 9}, NO_BRIDGE])
def test_managed_settings_can_arrive_in_mid_session(bridge, settings):
    stage = bridge(runaway)
    (managed := stage.root / "managed").mkdir()
    deploy(stage, managed)
    with interactive(stage, within=stage.wrapper) as terminal:
        assert_holds(stage, terminal)
        stage.write(managed / "managed-settings.json", json.dumps(settings))
        time.sleep(NOTICED_SECONDS)
        assert_holds(stage, terminal)
