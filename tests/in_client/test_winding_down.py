from itertools import pairwise

import pytest

from agent_pacer.rehearsal.script import Reply, delegate, search
from tests.models import ASKED, KINDS, cast, cooperative, crowd, launching, steps, stubborn


@pytest.mark.parametrize("kind", KINDS)
def test_cooperative_agents_deliver_under_the_limit(play, kind):
    count = 2 if kind == "workflow" else 4
    stage = play(cast(steps(launching(kind, count)), cooperative(delay=0.05)))
    run = stage.claude("+30k go")
    assert 18_000 <= stage.api.output_tokens <= 30_000
    assert all(f"report of w{index}" in str(stage.api.of("main")[-1].body) for index in range(count))
    assert "Wound down early" in run.result
    assert not any(agent["stopped_by"] for agent in stage.sessions()[0]["agents"])


def test_the_notice_comes_at_four_fifths_and_before_the_request_for_a_report(play):
    stage = play(cast(steps(crowd(1)), stubborn()))
    stage.claude("+30k go")
    noticed = [request.step for request in stage.api.of("w0") if "80%" in request.news]
    asked = [request.step for request in stage.api.of("w0") if ASKED in request.news]
    assert (noticed, asked) == ([24], [27])


def test_no_agent_starts_once_the_turn_winds_down(play):
    stage = play(cast(steps(delegate("first"), delegate("second")), cooperative()))
    stage.claude("+8k go")
    assert not stage.api.of("second")
    assert "No new agent" in stage.heard()


def test_the_lead_hears_of_every_background_agent_before_it_closes(bridge):
    def lead(request):
        return Reply(launching("background", 8) if request.step == 0 else [], output=1000)

    stage = bridge(cast(lead, stubborn(delay=0.05)))
    stage.claude("+40k go")
    assert stage.api.output_tokens <= 40_000
    assert all(f"finding w{index}-" in str(stage.api.of("main")[-1].body) for index in range(8))


def test_earlier_messages_never_change_so_the_prompt_cache_holds(play):
    def without_marks(value):
        if isinstance(value, dict):
            fields = {key: without_marks(item) for key, item in value.items() if key != "cache_control"}
            plain = "role" in fields and isinstance(fields["content"], str)
            return fields | {"content": [{"type": "text", "text": fields["content"]}]} if plain else fields
        return [without_marks(item) for item in value] if isinstance(value, list) else value

    stage = play(cast(steps(search(), crowd(1), search()), stubborn()), '[agent."*"]\neffort = "low"')
    session = stage.claude("+12k +10min go").outcome["session_id"]
    stage.claude("+5k again", "--resume", session)
    for role in ("main", "w0"):
        bodies = [without_marks(request.body) for request in stage.api.of(role)]
        assert len(bodies) > 4
        for earlier, later in pairwise(bodies):
            assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
            assert later["tools"] == earlier["tools"]
