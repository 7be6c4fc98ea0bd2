"""Telling a person's prompt from those that the client writes."""

import re

from agent_pacer import events
from agent_pacer.record import Json

_MACHINE_OPENINGS = (
    "<task-notification>",
    "<teammate-message",
    "<cross-session-message",
    "<channel ",
    "<system-reminder>",
    "Another Claude session sent a message",
    "[SYSTEM NOTIFICATION",
    "[pacer]",
)


def prompted(prompt: str, base: Json) -> events.Prompted:
    """With its author judged by its look, and without what an editor puts before the person's words."""
    prompt = re.sub(r"\A\s*<ide_\w+>.*</ide_\w+>", "", prompt, flags=re.S)
    by_look = "machine" if prompt.lstrip().startswith(_MACHINE_OPENINGS) else "person"
    delivered = []
    for notification in prompt.split("<task-notification>")[1:] if by_look == "machine" else ():
        header = notification.partition("<summary>")[0]  # what follows is the agent's own text
        delivered += re.findall(r"<(?:task-id|tool-use-id)>([^<]+)<", header)
        delivered += re.findall(r"resumeFromRunId: .(wf_[\w-]+)", notification)[-1:]
    return events.Prompted(**base, text=prompt, author=by_look, delivered=delivered)
