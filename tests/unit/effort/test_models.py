import pytest

from agent_pacer.client import settings
from agent_pacer.effort import bounds, models
from agent_pacer.effort.levels import supported
from agent_pacer.policy.rules import Bounds

SPELLINGS = {
    "claude-opus-4-6": [
        "anthropic/claude-opus-4.6",
        "global.anthropic.claude-opus-4-6-v1",
        "Claude-Opus-4-6[1m]",
        "claude-4.6-opus",
        "opus-4.6",
    ],
    "claude-opus-4": ["claude-opus-4-20250514", "us.anthropic.claude-opus-4-20250514-v1:0", "claude-opus-4@20250514"],
    "claude-3-5-haiku": ["claude-3-5-haiku-20241022", "anthropic/claude-3.5-haiku"],
    "claude-haiku-4-5": ["arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-haiku-4-5-20251001-v1:0"],
    "claude-lyric-6": ["claude-lyric-6"],
    "team-small-2": ["team-small-2"],
}


@pytest.mark.parametrize(
    ("name", "spelling"), [(name, one) for name, spellings in SPELLINGS.items() for one in spellings]
)
def test_every_providers_spelling_is_read(name, spelling):
    assert models.canonical(spelling) == name


def test_a_dotted_version_keeps_its_effort_levels():
    assert supported("low", "anthropic/claude-opus-4.6") == "low"


@pytest.mark.parametrize("pinned", ["team-small", "arn:aws:bedrock:us-east-1:1:application-inference-profile/X"])
def test_a_pinned_model_belongs_to_its_family_and_an_alias_can_be_listed(monkeypatch, pinned):
    families = [Bounds(layer="own", models=["haiku", "sonnet"])]
    assert bounds.correct_model(pinned, families) == "sonnet"
    assert bounds.correct_model(pinned, [Bounds(layer="own", models=[pinned.lower()])]) is None
    monkeypatch.setenv("ANTHROPIC_DEFAULT_HAIKU_MODEL", pinned)
    assert bounds.correct_model(pinned, families, settings.surroundings({}, None).pins) is None
