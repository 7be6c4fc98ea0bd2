"""Reconciling the ledger with the client's own bill."""

import os

from agent_pacer.client import lookups, transcripts
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.usage import record as usage
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import Ledger
from agent_pacer.ledger.rows import Session
from agent_pacer.prices.usage import COUNTS, Usage
from agent_pacer.record import Json, changed

_ROUNDING_USD = 1e-6


def inherited_at_start(ledger: Ledger, session: Session, *, continued: bool) -> Json | None:
    """What the client's totals hold that is not this session's in the ledger. None while that is unknown."""
    bill = lookups.bill(session.transcript) if continued else lookups.NOTHING
    return bill and _less(bill, spend.session_sums(ledger, session.id))


def with_bill(lead: AgentContext) -> None:
    """The bill has what no transcript does: compactions, retries, side requests and placeholders' true size."""
    ledger, session = lead.ledger, lead.session
    bill = lookups.bill(session.transcript)
    inherited = session.inherited = session.inherited or _inherited_by_fork(ledger, session)
    if not bill or not inherited:
        return
    own = _less(bill, inherited)
    for sibling in lead.outer.siblings(session):  # whose background agents went on beside this session
        own = _less(own, spend.session_sums(ledger, sibling.id, since=session.started))
    missing = _less(own, spend.session_sums(ledger, session.id))
    if any(missing[name] < 0 for name in COUNTS if name != "output_tokens"):
        return  # the bill is from before the last of the work
    if missing["output_tokens"] and _rescale_estimates(lead, missing["output_tokens"]):
        missing = _less(own, spend.session_sums(ledger, session.id))
    counts = {name: max(0, round(missing[name])) for name in COUNTS}
    if any(counts.values()):
        rest = changed(Usage(model=lead.agent.model or "unknown"), **counts)
        request = usage.entry(lead, f"remainder:{session.id}:{lead.now}", rest, at=lead.agent.seen)
        request.usd = max(0.0, missing["usd"]) if request.priced else min(request.usd, max(0.0, missing["usd"]))
        spend.add(ledger, request)
    _reprice(lead, own["usd"])


def _reprice(lead: AgentContext, billed: float) -> None:
    """Spreads what is left of the difference over the requests, or over those with no known price if there are any."""
    ledger, session = lead.ledger, lead.session
    difference = billed - spend.session_sums(ledger, session.id)["usd"]
    if billed <= 0 or abs(difference) < _ROUNDING_USD:
        return
    requests = spend.of_session(ledger, session.id)
    doubtful = [one for one in requests if not one.priced] or requests
    if not (counted := sum(one.usd for one in doubtful)) or (scale := 1 + difference / counted) <= 0:
        return
    for request in doubtful:
        spend.amend(ledger, request, usd=request.usd * scale)
    for model in {one.model for one in doubtful if not one.priced}:  # so that the next session's limits are right
        name = f"rates {model}"
        ledger.keep_fact(name, ledger.fact(name) | {"factor": usage.factor(lead, model) * scale})


def _rescale_estimates(lead: AgentContext, missing: float) -> bool:
    estimates = spend.of_session(lead.ledger, lead.session.id, estimated_only=True)
    guessed = sum(request.output_tokens for request in estimates)
    left = max(0, round(guessed + missing))
    for request in estimates:
        share = round(left * request.output_tokens / guessed) if guessed else 0
        left, guessed = left - share, guessed - request.output_tokens
        rate = 0 if lead.session.transport.counts_exactly else usage.prices(lead, request.model).output
        usd = max(0.0, request.usd + (share - request.output_tokens) * rate)
        spend.amend(lead.ledger, request, output_tokens=share, usd=usd)
    return bool(estimates)


def _inherited_by_fork(ledger: Ledger, session: Session) -> Json | None:
    source = None
    for response in (
        transcripts.Reader(session.transcript) if session.since and os.path.isfile(session.transcript) else ()
    ):
        if response.at >= session.since:
            break
        source = response.copied_from
    parent = ledger.session(source) if source and source != session.id else None
    if parent is None or parent.inherited is None:
        return None
    sums = spend.session_sums(ledger, parent.id, before=session.started)
    return {name: parent.inherited[name] + sums[name] for name in sums}


def _less(amounts: Json, others: Json) -> Json:
    return {name: amounts[name] - others[name] for name in amounts}
