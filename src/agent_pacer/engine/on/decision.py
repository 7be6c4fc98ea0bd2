"""The person's answer in a pause's dialog."""

from agent_pacer.budget import notices
from agent_pacer.engine.context import AgentContext, EventContext
from agent_pacer.engine.limits import steering
from agent_pacer.errors import PacerError
from agent_pacer.events import Decided
from agent_pacer.policy import directives


def handle(outer: EventContext) -> None:
    event = outer.event
    assert isinstance(event, Decided)
    running = (AgentContext(outer, agent) for agent in outer.ledger.running_in_client(outer.session.client))
    held = next((ctx for ctx in running if ctx.turn.pause_name == event.pause), None)
    if held is None or event.choice == notices.WAIT:
        return
    try:
        if event.choice.strip().lower() == notices.STOP_JOB.lower():
            told = steering.stop(held, None, now=False)
        else:
            told = steering.give(held, directives.from_words(event.choice.removesuffix(notices.MORE)), "your answer")
    except PacerError as error:
        told = f"{error} The job is still paused. {notices.WAYS_OUT_OF_A_PAUSE}"
    outer.answer.messages.append(told)
