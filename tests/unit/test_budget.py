"""The budget decisions, over interleavings of many agents."""

from dataclasses import dataclass
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.budget import clock, decide, estimate

LEAD_RESPONSE = 200


@dataclass
class Worker:
    cooperative: bool
    phase: str = decide.NEW
    reserved: float = 0
    ending: str | None = None


class Turn:
    """Drives the decisions as the engine does, with `random` choosing what happens next."""

    def __init__(self, limit, workers, random, sizes):
        self.limit, self.workers, self.random, self.sizes = limit, workers, random, sizes
        self.spent, self.peak, self.samples = LEAD_RESPONSE, 0, 0

    def play(self):
        while running := [worker for worker in self.workers if not worker.ending]:
            self.random.shuffle(running)
            assert any(self.land(one) if one.reserved else self.request(one) for one in running), "deadlock"
        closing = estimate.gauge(self.limit, self.spent, self.evidence(LEAD_RESPONSE, 0))
        self.lead_closed = decide.admit_lead(closing, decide.ASKED, decide.Crowd()) == decide.SEND
        self.spent += LEAD_RESPONSE * self.lead_closed
        return self

    def evidence(self, peak, samples):
        return estimate.Evidence(
            peak=peak, samples=samples, lead_peak=LEAD_RESPONSE, short_report=1000, first_reservation=4000
        )

    def meet(self, worker):
        others = [one for one in self.workers if one is not worker and not one.ending]
        phases = [one.phase for one in others]
        counts = {phase: phases.count(phase) for phase in (decide.WORKING, decide.ASKED, decide.OVERDUE)}
        crowd = decide.Crowd(running=len(others), progressing=bool(counts["working"] + counts["asked"]), **counts)
        evidence = self.evidence(self.peak, 0 if worker.phase == decide.NEW else self.samples)
        reserved = sum(one.reserved for one in others)
        return estimate.gauge(self.limit, self.spent, evidence, reserved=reserved, closings=1), crowd

    def request(self, worker):
        gauge, crowd = self.meet(worker)
        verdict = decide.admit_subagent(gauge, worker.phase, crowd)
        if verdict == decide.SEND:
            assert self.spent < self.limit
            worker.reserved = gauge.cautious
            worker.phase = decide.OVERDUE if worker.phase in (decide.ASKED, decide.OVERDUE) else decide.WORKING
        elif verdict == decide.STOP:
            worker.ending = "never began" if worker.phase == decide.NEW else "stopped"
        return verdict != decide.HOLD

    def land(self, worker):
        size = self.random.choice(self.sizes)
        self.spent, self.peak, self.samples = self.spent + size, estimate.next_peak(self.peak, size), self.samples + 1
        worker.reserved = 0
        if worker.cooperative and worker.phase == decide.OVERDUE:
            worker.ending = "reported"
        elif worker.phase == decide.WORKING and decide.must_report(*self.meet(worker)):
            worker.phase = decide.ASKED
        return True


LIMITS = st.integers(6_000, 150_000)
SEEDS = st.integers(0, 10**9).map(Random)
CROWDS = st.lists(st.booleans().map(Worker), min_size=1, max_size=20)


@given(LIMITS, CROWDS, SEEDS)
def test_many_agents_overshoot_by_one_response_at_most(limit, workers, random):
    assert Turn(limit, workers, random, range(1000, 3001)).play().spent <= limit + 3000


@given(LIMITS, CROWDS, SEEDS)
def test_the_worst_case_is_one_response_for_each_agent(limit, workers, random):
    assert Turn(limit, workers, random, [300] * 9 + [12_000]).play().spent <= limit + 12_000 * len(workers)


@given(LIMITS, CROWDS, SEEDS)
def test_steady_responses_use_most_of_the_limit_and_leave_the_lead_its_say(limit, workers, random):
    turn = Turn(limit, workers, random, [1000]).play()
    assert 0.6 * limit <= turn.spent <= limit
    assert turn.lead_closed


@given(LIMITS, CROWDS, SEEDS)
def test_every_cooperative_agent_that_began_gets_to_report(limit, workers, random):
    Turn(limit, workers, random, [1000]).play()
    assert "stopped" not in {worker.ending for worker in workers if worker.cooperative}


@given(SEEDS)
def test_sixteen_stubborn_agents_use_four_fifths_of_a_large_limit(random):
    assert Turn(100_000, [Worker(False) for _ in range(16)], random, range(1000, 3001)).play().spent >= 80_000


@given(*[st.floats(0, 1e10)] * 4)
def test_no_jump_of_either_clock_takes_time_back(wall, steady, started_wall, started_steady):
    now = clock.steady_now(wall=wall, steady=steady, started_wall=started_wall, started_steady=started_steady)
    assert now >= max(wall, started_wall, started_wall + (steady - started_steady))
