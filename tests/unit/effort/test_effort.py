import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.client import definitions
from agent_pacer.effort import bounds, chain
from agent_pacer.effort.levels import LEVELS, rank
from agent_pacer.policy.rules import Bounds

SONNET = "claude-sonnet-5-6"
NOTHING = chain.Surroundings(settings={})


def predicted(case, settings=None, **around):
    outcome = chain.predict(
        chain.Case(**{"model": SONNET, **case}), chain.Surroundings(settings=settings or {}, **around)
    )
    return outcome.level, outcome.source, outcome.lowered_by


def test_the_chain_in_order():
    case = {"requested": "max", "declared": "low", "parent": "xhigh", "session": "high", "session_model": SONNET}
    settings = {"project": {"effortLevel": "low"}}
    locked = {"managed": {"lockedEffortLevel": "high"}, "user": {"maxEffortLevel": "low"}}
    assert predicted(case, locked, env="low") == ("high", "locked", None)
    assert predicted(case, settings, env="auto") == (None, "env", None)
    for key, source in (("requested", "call"), ("declared", "definition"), ("parent", "parent")):
        assert predicted(case, settings, subagent_env="medium")[:2] == (case.pop(key), source)
    assert predicted(case, settings, subagent_env="medium")[:2] == ("medium", "subagent-env")
    assert predicted(case, settings)[:2] == ("high", "session")
    assert predicted(case | {"model": "claude-opus-5-6"}, settings)[:2] == ("low", "settings")
    assert predicted({})[:2] == ("medium", "model-default")


@pytest.mark.parametrize(
    ("model", "asked", "sent"),
    [
        ("claude-sonnet-4-6", "xhigh", "high"),
        ("claude-opus-4-5@20251101", "max", "high"),
        ("claude-haiku-4-5", "low", None),
    ],
)
def test_a_model_lowers_a_level_that_it_lacks(model, asked, sent):
    assert predicted({"model": model, "requested": asked}) == (sent, "call", "model")


def test_a_user_scope_level_counts_only_on_older_models():
    settings = {"user": {"effortLevel": "low"}}
    assert [predicted({"model": model}, settings)[0] for model in (SONNET, "claude-opus-5")] == ["medium", "low"]


def test_a_level_that_no_rule_gives_is_unknown():
    assert chain.explain("max", chain.Case(model=SONNET), NOTHING).source == "unknown"


LEVEL = st.sampled_from(LEVELS)
RANGES = st.lists(LEVEL, min_size=2, max_size=2).map(lambda pair: sorted(pair, key=rank))


@given(LEVEL, RANGES, RANGES, RANGES)
def test_managed_bounds_always_hold_and_a_corrected_agent_is_never_stopped(level, own, project, managed):
    layers = {"own": own, "project": project, "managed": managed}
    limits = [Bounds(layer=name, min_effort=low, max_effort=high) for name, (low, high) in layers.items()]
    sent = bounds.correct_effort(chain.Outcome(level=level, source="call"), SONNET, limits, NOTHING).level or level
    assert rank(managed[0]) <= rank(sent) <= rank(managed[1])
    assert rank(sent) <= max(rank(own[1]), rank(managed[0]))
    assert bounds.exceeded_effort(sent, limits) is None


@pytest.mark.parametrize(
    ("model", "lists", "replacement"),
    [
        ("claude-opus-5-6", [["haiku", "sonnet"]], "sonnet"),
        ("claude-haiku-5-5", [["opus", "sonnet"]], "sonnet"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", [["claude-sonnet-4-5"]], None),
        (SONNET, [["haiku", "sonnet"], ["haiku", "opus"]], "haiku"),
        (SONNET, [["sonnet"], ["haiku"]], "haiku"),
    ],
)
def test_the_nearest_allowed_model(model, lists, replacement):
    assert bounds.correct_model(model, [Bounds(layer="own", models=names) for names in lists]) == replacement


@pytest.mark.parametrize(
    ("content", "effort"),
    [
        (b"\xef\xbb\xbf---\r\nname: a\r\neffort: 'HIGH' # why\r\n---\r\n", "high"),
        (b"---\nname: a\ndescription: when: this\neffort: low\n---\n", "low"),
        (b"---\nname: a\neffort: hgih\n---\n", None),
        (b"---\nname: a\neffort: [low\n---\n", None),
        (b"---\nname: a\neffort: low\n", None),
        (b"\xff\xfe", None),
    ],
)
def test_a_definition_declares_a_level_only_if_it_is_readable(tmp_path, content, effort):
    (tmp_path / ".claude/agents/team").mkdir(parents=True)
    (tmp_path / ".claude/agents/team/other-name.md").write_bytes(content)
    assert definitions.find("a", str(tmp_path)).effort == effort
