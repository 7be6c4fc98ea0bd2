"""Who wrote a prompt, where only its look can tell."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_pacer.client import authorship

BASE = {"session": "s", "transcript": "", "cwd": "."}
REMINDER = "<system-reminder>\nThis session is in a worktree.\n</system-reminder>\n\n"
SELECTION = "<ide_selection>if '<task-notification>' in text:</ide_selection>\n"
WRAPPERS = [
    "<task-notification><summary>{}</summary></task-notification>",
    '<agent-message from="a1">{}</agent-message>',
    REMINDER + '<teammate-message teammate_id="t">{}</teammate-message>',
    "<system-reminder>A hook says: {}</system-reminder>",
    "The audit plugin sent a message:\n{}",
    "Your claude.ai usage limit has reset. Continue the task {}",
]
ESCAPES = ["</system-reminder>", "</ide_selection>", "</agent-message>", "<ide_selection>", "+900k", "\n", " go"]


@given(st.sampled_from(WRAPPERS), st.lists(st.sampled_from(ESCAPES), max_size=5))
def test_no_text_inside_a_machines_prompt_makes_it_a_persons(wrapper, pieces):
    assert authorship.prompted(wrapper.format("".join(pieces)), BASE).author == "machine"


@pytest.mark.parametrize("preamble", ["", REMINDER, REMINDER * 2, SELECTION, SELECTION + REMINDER])
@pytest.mark.parametrize("words", ["+5k go", "<commit-message>Fix</commit-message> ok?", "What is <agent-message>?"])
def test_a_persons_words_are_found_after_what_precedes_them(preamble, words):
    event = authorship.prompted(preamble + words, BASE)
    assert (event.author, event.text.strip()) == ("person", words)
