import functools
import sys
from pathlib import Path

import pytest

from agent_pacer.rehearsal.stage import Stage
from tests.driver import Simulation


class Home(Stage):
    """A stage with no client, for the commands."""

    def __init__(self):
        super().__init__(client=Path("absent"))
        self.data = self.home / ".local/share/pacer"

    def try_pacer(self, *arguments, **options):
        return self.run(sys.executable, "-m", "agent_pacer", *arguments, **options)


@pytest.fixture
def stage():
    with Home() as made:
        yield made


@pytest.fixture(autouse=True)
def no_crash(home):
    yield
    log = home / ".local/share/pacer/errors.log"
    assert not log.exists(), log.read_text()


@pytest.fixture(params=[True, False], ids=["bridge", "scripts"])
def play(request):
    """Makes simulations, once for each transport."""
    return functools.partial(Simulation, bridged=request.param)


@pytest.fixture
def bridge():
    return Simulation


@pytest.fixture
def scripts():
    return functools.partial(Simulation, bridged=False)
