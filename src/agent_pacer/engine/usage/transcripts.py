"""Counting from transcripts, which is all that hook scripts have. Each byte is read about once."""

import os

from agent_pacer import events
from agent_pacer.budget import estimate
from agent_pacer.client import layout, responses, transcripts
from agent_pacer.client.responses import Response
from agent_pacer.engine.context import FLUSH_SECONDS, AgentContext, Context
from agent_pacer.engine.effort import record as effort
from agent_pacer.engine.usage import forecast, record
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Request
from agent_pacer.prices.usage import Usage
lazy from agent_pacer.client import lookups

_FIRST_READ_BYTES = 8 * 1024 * 1024  # of a transcript that was long before pacer first saw it


def await_count(ctx: Context, ledger: Ledger, *, calls: list[str] | None) -> None:
    """A true count is worth a short wait for an agent's first and last responses, and near a limit.

    `calls` are those of the response, or None if it is the agent's last.
    """
    event = ctx.event
    agent = (
        ledger.agent(event.session, event.agent) if ctx.cache.limited and not event.transport.counts_exactly else None
    )
    if agent is None or (calls is not None and agent.tool_calls and not agent.near_limit):
        return

    def arrived() -> bool:
        path = agent.transcript or layout.agent_transcript(event.transcript, event.agent)
        recent = transcripts.latest(path)[-1:]
        if calls:
            return any(set(calls) & set(response.calls) for response in recent)
        return any(response.at >= agent.seen - 0.01 for response in recent)

    ctx.clock.wait(arrived, FLUSH_SECONDS)


def catch_up(ctx: AgentContext, batch: events.BatchFinished | None = None) -> None:
    """Counts what the agent's transcript has gained, and estimates the batch's response if that is not there yet."""
    agent, current = ctx.agent, ctx.outer.session
    _read_on(ctx)
    # One that outlives a `/clear` goes on in a second file, under the new session.
    if agent.session != current.id and agent.id != events.MAIN:
        sequel = layout.agent_transcript(current.transcript, agent.id)
        if sequel and sequel != agent.transcript:
            agent.transcript, agent.cursor = sequel, None
            _read_on(ctx)
    if batch and batch.calls and agent.last_call not in batch.calls:
        _count_provisionally(ctx, batch)
    if batch and batch.side_requests and not spend.find(ctx.ledger, key := f"side:{batch.calls[0]}"):
        count = batch.side_requests  # no transcript holds them, and the bill comes only when the session ends
        guess = Usage(model=agent.model or "unknown", output_tokens=count * estimate.SIDE_REQUEST, web_searches=count)
        spend.add(ctx.ledger, record.entry(ctx, key, guess, estimated=True))


def recall_conversation(ctx: AgentContext) -> None:
    """A session that is resumed has its size and the state of its cache in its transcript."""
    agent = ctx.agent
    if agent.transcript and agent.cached_at < ctx.session.since and (recent := transcripts.latest(agent.transcript)):
        forecast.remember_prompt(agent, recent[-1].usage, recent[-1].at)
        if lookups.is_compacted(agent.transcript, recent[-1].offset):
            forecast.note_compaction(ctx, 0)


def _read_on(ctx: AgentContext) -> None:
    agent = ctx.agent
    if agent.transcript and os.path.isfile(agent.transcript):
        start = agent.cursor or transcripts.line_start(agent.transcript, _FIRST_READ_BYTES)
        reader = transcripts.Reader(agent.transcript, start)
        for response in reader:
            if response.at >= ctx.session.since:
                _count(ctx, response)
        agent.cursor = reader.cursor


def _count(ctx: AgentContext, response: Response) -> None:
    ledger, agent = ctx.ledger, ctx.agent
    for call in response.calls:
        agent.last_call = call
        if provisional := spend.find(ledger, _provisional_key(call)):
            spend.remove(ledger, provisional)
    key = f"{response.id} {response.request}"
    earlier = spend.find(ledger, key)
    if earlier is None and _is_copy(ctx, response):
        return
    if not response.final:
        response.usage.output_tokens = response.estimated_output
    if earlier and not _is_better(response, earlier):
        return
    effort.observe(ctx, response.usage.model, response.effort)
    request = record.entry(ctx, key, response.usage, at=response.at, estimated=not response.final)
    request.digest = response.digest
    if earlier:
        spend.remove(ledger, earlier)
        vars(request).update(session=earlier.session, agent=earlier.agent, turn=earlier.turn, owner=earlier.owner)
    elif ctx.is_lead and response.at < ctx.turn.started and ctx.turn.prompted:
        turn = ledger.turn_at(agent.session, response.at)
        request.turn = turn.serial if turn else None
    spend.add(ledger, request)
    if response.at >= agent.cached_at and (not earlier or response.at == agent.cached_at):
        forecast.learn(ctx, response.usage, sent_at=response.at)
    for index, usage in enumerate(response.advice):
        if not spend.find(ledger, advice_key := f"advice {index} {key}"):
            advice = record.entry(ctx, advice_key, usage, at=response.at)
            advice.turn = request.turn
            spend.add(ledger, advice)


def _is_copy(ctx: AgentContext, response: Response) -> bool:
    namesakes = spend.with_message_id(ctx.ledger, response.id)
    known = [((one.session, one.agent), one.digest) for one in namesakes]
    return responses.is_copy(response.digest, (ctx.agent.session, ctx.agent.id), known)


def _is_better(response: Response, earlier: Request) -> bool:
    return (earlier.estimated and response.final) or (
        response.usage.output_tokens > earlier.output_tokens and (response.final or earlier.estimated)
    )


def _count_provisionally(ctx: AgentContext, batch: events.BatchFinished) -> None:
    agent, key = ctx.agent, _provisional_key(batch.calls[0])
    if spend.find(ctx.ledger, key):
        return
    if agent.source is None and batch.model:  # a hook's own level can be wrong, so a row's replaces it
        effort.observe(ctx, batch.model, batch.effort)
    from_content = estimate.output_tokens(written=batch.written, tool_calls=len(batch.calls))
    usage = Usage(model=agent.model or "unknown", output_tokens=max(from_content, round(agent.usual)))
    request = record.entry(ctx, key, usage, estimated=True)
    conversation = forecast.conversation(ctx, agent, usage.model)
    request.usd += conversation.price(record.prices(ctx, usage.model, conversation), after=0) * bool(agent.context)
    spend.add(ctx.ledger, request)


def _provisional_key(call: str) -> str:
    return f"awaited:{call}"
