"""How long the driver takes over one job, with every limit on."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from unittest import mock

from benchmarks.bench import EVERY_LIMIT, Bench, table, timed
from tests.driver import Simulation
from tests.models import cast, crowd, steps, stubborn


@contextlib.contextmanager
def simulation(script, **options) -> Iterator[Simulation]:
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, {"HOME": home}, clear=True):
        yield Simulation(script, **options)


def simulated(script, *prompts: str, **options) -> Simulation:
    with simulation(script, **options) as played:
        played.claude(*prompts)
    return played


def run(bench: Bench) -> None:
    job = partial(simulated, cast(steps(crowd(16)), stubborn(most=14, delay=4)), policy=EVERY_LIMIT)
    trials = {name: partial(timed, partial(job, bridged=name == "bridge")) for name in ("bridge", "scripts")}
    table(
        ["16 agents of 15 requests", "Seconds"], ([name, f"{one:.2f}"] for name, one in bench.medians(trials).items())
    )
