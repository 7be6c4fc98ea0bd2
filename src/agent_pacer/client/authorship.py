"""Telling a person's prompt from those that the client writes, for when it does not say which is which."""

import re

from agent_pacer import events
from agent_pacer.record import Json

_TAGS = (
    "task-notification|agent-message|teammate-message|cross-session-message|slack-tag-message|coordinator-relay"
    "|remote-review|mcp-resource-update|mcp-polling-update|channel|tick"
)
_MACHINE_OPENINGS = (
    rf"<(?:{_TAGS})[\s>]",
    r"(?:Another Claude session|A peer session|The coordinator|The \S+ plugin) sent a message",
    r"(?:Your claude\.ai usage [^.]{0,80}|You can continue now)\. Continue the task",
    r"\[(?:SYSTEM NOTIFICATION|Cross-session |pacer\])",
)
_MACHINE = re.compile("|".join(_MACHINE_OPENINGS))
# Its status is "completed" all the same.
_NOT_YET_DONE = re.compile("is waiting on its own background work</summary>|<note>This agent stopped with background")
# It reaches to the last closing tag, so that text inside it cannot pass for the person's.
_PREAMBLE = re.compile(r"\A\s*<(?:ide_\w+|system-reminder)>.*</(?:ide_\w+|system-reminder)>", re.S)


def prompted(prompt: str, base: Json) -> events.Prompted:
    """With its author judged by its look, and without what an editor or an app puts before the person's words."""
    words = _PREAMBLE.sub("", prompt)
    preamble = prompt.removesuffix(words)
    # A machine's prompt can be a reminder itself, or come after one.
    reminds = preamble.lstrip().startswith("<system-reminder>") and (_MACHINE.search(preamble) or not words.strip())
    if reminds or _MACHINE.match(words.lstrip()):
        return events.Prompted(**base, text=prompt, author="machine", delivered=_delivered(prompt))
    return events.Prompted(**base, text=words, author="person", delivered=[])


def _delivered(prompt: str) -> list[str]:
    names = []
    for notification in prompt.split("<task-notification>")[1:]:
        header, _, rest = notification.partition("<summary>")  # what follows is the agent's own text
        if _NOT_YET_DONE.search(rest.partition("<result>")[0]):
            continue
        names += re.findall(r"<(?:task-id|tool-use-id)>([^<]+)<", header)
        names += re.findall(r"resumeFromRunId: .(wf_[\w-]+)", notification)[-1:]
    return names
