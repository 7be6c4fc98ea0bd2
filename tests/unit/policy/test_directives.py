import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.errors import PacerError
from agent_pacer.policy.directives import from_prompt, from_variable


@pytest.mark.parametrize(
    "prompt",
    [
        "ultracode +500k: audit auth",
        "ultracode: +500k audit auth",
        "+500K audit",
        "Audit auth. +0.5m",
        "Audit auth. +500k.",
        "Audit auth\r\n+500k\r\n",
        "+500,000 audit",
        "+500000",
        "/pacer:audit +500k auth",
        "/review: +500k",
        "＋５００ｋ 監査して",  # noqa: RUF001
        "+500k監査して",
        "監査して。+500k",
        "\ufeff  +500k audit",
        "```\ncode\n```\n+500k",
    ],
)
def test_half_a_million_tokens(prompt):
    assert from_prompt(prompt).amounts == {"tokens": 500_000}


@pytest.mark.parametrize(
    "word", ["+5$", "+5usd", "+$5k", "+.50", "+50_000", "+50k+10min", "+1h30", "+10mn", "+$5/day", "+50k/h"]
)
@pytest.mark.parametrize("before", ["", "+2h "])
def test_a_botched_directive_is_refused_and_not_dropped(word, before):
    with pytest.raises(PacerError, match="is not a budget"):
        from_prompt(f"{before}{word} fix the build")


@pytest.mark.parametrize("word", ["+20%", "+10%/day", "+50 %/5h", "+$5 +0%"])
def test_a_share_with_no_window_is_refused_and_not_run_without_a_limit(word):
    with pytest.raises(PacerError, match="10%/week or"):
        from_prompt(f"{word} migrate everything")


@pytest.mark.parametrize(
    ("prompt", "stray"),
    [
        *((f"{word} fix it", word) for word in ("+", "+0", "+10 min", "+50 k", "+1d", "+€5", "+5£")),
        ("+50k + +10min fix it", "+"),
        *((text, None) for text in ("+1 to that", "+2x faster", "+ one\n+ two", "+$total = 1;", "+500")),
    ],
)
def test_what_may_have_been_meant_as_a_directive_is_named(prompt, stray):
    assert from_prompt(prompt).stray == stray


@pytest.mark.parametrize(
    ("prompt", "amounts"),
    [
        ("+$2.50 +20min fix the build", {"usd": 2.5, "time": 1200}),
        ("+$5, +2h fix it", {"usd": 5, "time": 7200}),
        ("+90s go on. +2k", {"time": 90, "tokens": 2000}),
        ("Fix it! +1h30m +$1,000", {"time": 5400, "usd": 1000}),
        ("+2m go", {"tokens": 2_000_000}),
        ("+20M go", {"tokens": 20_000_000}),
    ],
)
def test_directives_combine(prompt, amounts):
    assert from_prompt(prompt).amounts == amounts


@pytest.mark.parametrize(
    "prompt",
    [
        "why did signups jump +500k in May?",
        "raise the timeout by +30s",
        "+1 to that",
        "see this diff:\n-400\n+500",
        "see this diff:\n@@ -1 +1 @@\n-400k\n+500k",
        "call me on +15550100",
        "+15550100 is my number",
        "+500kg of flour",
        "+1234-5678 rang",
        "Done. +5000",
        "look:\n```\nsize.\n+500k",
        "look:\n    +500k",
        "he wrote `Go. +500k",
        'he wrote "Go. +500k"',
        "> Go. +500k",
        "use a directive, e.g. +500k",
        "`+500k` is a directive",
    ],
)
def test_ordinary_text_is_no_directive(prompt):
    assert from_prompt(prompt).amounts == {}


@pytest.mark.parametrize(
    ("prompt", "told"),
    [
        ("+20m go", r"\+20min or \+20M"),
        ("+5m go", r"\+5min or \+5M"),
        ("+0k go", "too small"),
        ("+$0 go", "too small"),
        ("+99999999M go", "too large"),
        ("+9999h go", "too large"),
        ("+5k +9k go", "Keep one"),
    ],
)
def test_a_doubtful_directive_is_refused(prompt, told):
    with pytest.raises(PacerError, match=told):
        from_prompt(prompt)


def test_the_variable_holds_only_directives():
    assert from_variable("+500,000, $5 20min").amounts == {"tokens": 500_000, "usd": 5, "time": 1200}
    with pytest.raises(PacerError, match=r"PACER_BUDGET: \+lots"):
        from_variable("+5k lots")


@given(st.text('+$0159.,kKmMhsin`\n "/:é＋') | st.text())  # noqa: RUF001
def test_any_text_gives_positive_amounts_or_a_refusal(text):
    for read in (from_prompt, from_variable):
        with contextlib.suppress(PacerError):
            assert all(amount > 0 for amount in read(text).amounts.values())


@given(st.integers(1, 10**6), st.text("abc xyz"))
def test_a_directive_counts_at_either_end_and_never_between(thousands, words):
    directive, expected = f"+{thousands}k", {"tokens": thousands * 1000}
    assert from_prompt(f"{directive} {words}").amounts == from_prompt(f"Do {words} it. {directive}").amounts == expected
    assert from_prompt(f"do {words} {directive} it").amounts == {}


def test_a_mention_may_come_first_and_a_last_word_that_is_not_read_is_named():
    assert from_prompt("@claude +10k fix it").amounts == {"tokens": 10_000}
    unread = from_prompt("fix the build +$5")
    assert (unread.amounts, unread.stray) == ({}, "+$5")
