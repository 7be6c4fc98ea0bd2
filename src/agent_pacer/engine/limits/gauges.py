"""Reading each limit on spend from the ledger, as the values that the decisions take."""

from agent_pacer.budget import estimate
from agent_pacer.budget.decide import Gauge, Need, Peers
from agent_pacer.engine.context import AgentContext
from agent_pacer.engine.usage import forecast, record
from agent_pacer.events import MAIN
from agent_pacer.ledger import spend
from agent_pacer.ledger.ledger import LEASE_SECONDS
from agent_pacer.ledger.rows import Agent, Reservation, Turn
from agent_pacer.policy import units
from agent_pacer.policy.rules import Limit
from agent_pacer.prices.rates import IN_TOKENS, Prices
from agent_pacer.record import Record

_ABANDONED_SECONDS = 15 * 60  # another turn's agent that has been silent for this long is taken to have gone
_SMALL_LIMIT = 10_000  # output tokens. Under this, less is kept for reports.
_LARGEST_BATCH = 16
_BY_LENGTH = ("agent", "turn", "session", "job", "quota", "day", "shared.day", "week", "shared.week")


class Meter(Record):
    limit: Limit
    gauge: Gauge


def read(ctx: AgentContext, newcomer: Agent | None = None) -> list[Meter]:
    """The limits on spend, as the agent's next request meets them, or as a `newcomer`'s first would."""
    limits = _on_spend(ctx, ctx.rules.limits + ([] if newcomer else ctx.own_limits))
    if not limits:
        return []
    reader = _Reader(ctx, newcomer or ctx.agent, {spend.kind_of(limit) for limit in limits})
    used = spend.against(ctx.ledger, limits, reader.names, ctx.turn, ctx.now)
    return [Meter(limit=limit, gauge=reader.gauge(limit, amount)) for limit, amount in zip(limits, used, strict=True)]


def spent(ctx: AgentContext) -> list[tuple[Limit, float]]:
    """What is used of each limit on spend, for when no request is to be decided on."""
    limits = _on_spend(ctx, ctx.rules.limits + ctx.own_limits)
    return list(zip(limits, spend.against(ctx.ledger, limits, scope_names(ctx), ctx.turn, ctx.now), strict=True))


def for_newcomer(ctx: AgentContext, type_: str | None) -> list[Meter]:
    """As an agent that this one is about to start would meet the limits."""
    agent, now = ctx.agent, ctx.now
    newcomer = Agent(
        id="new",
        session=agent.session,
        turn=ctx.turn.serial,
        type=type_ or "unknown",
        started=now,
        resumed=now,
        seen=now,
        warned=[],
    )
    newcomer.parent, newcomer.model = agent.id, agent.model
    readings = read(ctx, newcomer)
    # The bridge can hold it until others have ended. Hook scripts cannot, and must allow for calls that came before.
    starting = 0 if ctx.transport.holds or not readings else ctx.ledger.counted_calls(ctx.turn.serial)
    starting = max(0, starting - len(ctx.others_running()))
    for gauge in (meter.gauge for meter in readings):
        peers, own = gauge.peers, gauge.own
        work, reports = peers.work + starting * own.work, peers.reports + starting * own.report
        gauge.peers = Peers() if ctx.transport.holds else Peers(work=work, reports=reports)
    return readings


def exhausted(readings: list[Meter]) -> Limit | None:
    """Of the limits of which nothing is left, the one that lasts longest, as only its cure works."""
    empty = (meter.limit for meter in readings if meter.gauge.spent >= meter.limit.amount)
    return max(empty, key=lambda limit: _BY_LENGTH.index(limit.scope), default=None)


def scope_names(ctx: AgentContext) -> dict[str, str]:
    return spend.scopes(ctx.session, ctx.turn, ctx.owner.serial)


def bound(ctx: AgentContext, unit: units.Unit, output: float) -> float:
    """The most that the agent's next request can take of a unit, with that much output."""
    conversation, prices = _outlook(ctx, ctx.agent, unit.name)
    return conversation.price(prices) + output * prices.output


def _on_spend(ctx: AgentContext, limits: list[Limit]) -> list[Limit]:
    return [one for one in limits if one.measure == "spend" or one.unit in (ctx.turn.quota or ())]


def _outlook(ctx: AgentContext, agent: Agent, unit: str) -> tuple[estimate.Conversation, Prices]:
    if unit == units.TOKENS.name:
        return estimate.Conversation(size=0), IN_TOKENS
    model = agent.model or ctx.agent.model or "unknown"
    conversation = forecast.conversation(ctx, agent, model)
    prices = record.prices(ctx, model, conversation)
    if window := ctx.turn.window(unit):  # so that it is paced as dollars are, in points
        prices = Prices(**{name: price * window.per_dollar() for name, price in vars(prices).items()})
    return conversation, prices


class _Reader:
    """Most limits of one unit meet the same peers, who are worked out once."""

    def __init__(self, ctx: AgentContext, agent: Agent, kinds: set[str]) -> None:
        self._ctx, self._agent, self.names = ctx, agent, scope_names(ctx)
        self._is_lead = ctx.is_lead and agent is ctx.agent
        self._lead = ctx.ledger.agent(ctx.turn.session, MAIN)
        ledger, wall = ctx.ledger, ctx.outer.clock.wall()
        if kinds <= {"turn", "agent"}:
            running = ledger.running_in_turn(ctx.turn.serial)
        else:
            running = ledger.running_since(wall - _ABANDONED_SECONDS, or_in_turn=ctx.turn.serial)
        self._others = [one for one in running if one is not agent and one is not self._lead]
        self._waiting = {(one.session, one.parent) for one in (agent, *self._others)}  # on agents of their own
        self._flying = [one for one in ledger.reservations() if abs(wall - one.renewed) < LEASE_SECONDS]
        self._needs: dict[tuple[int, str, float], Need] = {}
        self._known: dict[tuple[object, ...], tuple[Peers, float, float]] = {}
        self._outlooks: dict[tuple[int, str], tuple[estimate.Conversation, Prices]] = {}

    def gauge(self, limit: Limit, spent: float) -> Gauge:
        ctx, kind = self._ctx, spend.kind_of(limit)
        scale = min(1.0, limit.amount / self._outlook(self._agent, limit.unit)[1].output / _SMALL_LIMIT)
        own, peers, closing, late_closing = self._need(self._agent, limit.unit, scale), Peers(), 0.0, 0.0
        if kind != "agent":
            others = [one for one in self._others if self._shares(one, kind)]
            flying = [one for one in self._flying if self.names[kind] in one.scopes]
            if (key := (limit.unit, scale, *map(id, (*others, *flying)))) not in self._known:
                self._known[key] = (self._peers(others, flying, limit.unit, scale), *self._closings(limit.unit, scale))
            peers, closing, late_closing = self._known[key]
        # Agents start while the lead's first response still streams, before any prompt's size is known.
        if limit.unit != units.TOKENS.name and forecast.is_guessed(ctx, self._agent):  # and a guess refuses nothing
            prompt = min(own.prompt, max(0, limit.amount - spent) / 2)
            own, closing, late_closing = Need(prompt=prompt, per_token=own.per_token, usual=own.usual, report=0), 0, 0
        return Gauge(limit=limit.amount, spent=spent, own=own, peers=peers, closing=closing, late_closing=late_closing)

    def _outlook(self, agent: Agent, unit: str) -> tuple[estimate.Conversation, Prices]:
        if (key := (agent.serial, unit)) not in self._outlooks:
            self._outlooks[key] = _outlook(self._ctx, agent, unit)
        return self._outlooks[key]

    def _need(self, agent: Agent, unit: str, scale: float) -> Need:
        if (key := (agent.serial, unit, scale)) not in self._needs:
            usual = forecast.usual(self._ctx, agent)
            report = scale * (estimate.CLOSING if agent.id == MAIN else estimate.REPORT)
            # One margin serves the whole crowd, as long and short reports even out. Uncapped ones need more.
            crowd = (1 + len(self._others)) ** (0.45 if self._ctx.transport.holds else 0.8)
            margin = scale * crowd if agent is self._agent and not self._is_lead else 0
            self._needs[key] = estimate.need(
                *self._outlook(agent, unit),
                usual=usual,
                report=max(report, min(usual, estimate.LONGEST_USUAL_REPORT)),
                margin=margin,
                reporting=agent.phase in ("asked", "overdue"),
            )
        return self._needs[key]

    def _peers(self, others: list[Agent], reservations: list[Reservation], unit: str, scale: float) -> Peers:
        ctx, peers = self._ctx, Peers()
        flying = {one.agent for one in reservations}
        peers.reserved = _reserved(ctx, reservations, unit)
        for other in others:
            need, is_waiting = self._need(other, unit, scale), (other.session, other.id) in self._waiting
            peers.senders += not is_waiting
            if other.phase == "new" and other.serial not in flying:  # it has no claim before it has begun
                continue
            peers.reports += need.report if other.phase != "overdue" else 0
            # Where requests are held, one that is not in flight is asked for its report before it can send another.
            if other.serial in flying or not (ctx.transport.holds or other.phase == "asked" or is_waiting):
                peers.work += need.report if other.phase == "overdue" and other.serial in flying else need.work
            peers.retrying |= other.cuts > 0 and other.serial not in flying
            # Hook scripts hear of a request only afterwards, so each agent at work has one that is not yet counted.
            if not (ctx.transport.counts_exactly or is_waiting or self._is_lead):
                peers.reserved += need.work
        if self._is_lead and ctx.transport.holds:
            peers.awaited = len(ctx.others_running())
        elif self._agent.phase == "new" and not self._is_lead:
            peers.senders = max(peers.senders, self._batch(flying) - 1)
        return peers

    def _shares(self, other: Agent, kind: str) -> bool:
        ctx = self._ctx
        if other.turn == ctx.turn.serial or kind in ("all", "turn"):
            return other.turn == ctx.turn.serial or kind == "all"
        session = ctx.ledger.session(other.session) or ctx.session
        return spend.scopes(session, ctx.ledger.by_serial(Turn, other.turn), 0).get(kind) == self.names[kind]

    def _batch(self, flying: set[int]) -> int:
        """How many agents are starting with this one. The first to ask must not take all the room."""
        parent = self._ctx.ledger.agent(self._agent.session, self._agent.parent or MAIN)
        return _LARGEST_BATCH if self._agent.run or not parent or parent.serial in flying else parent.delegating

    def _closings(self, unit: str, scale: float) -> tuple[float, float]:
        """The lead's closing request, with every report added to its prompt: were it soon, and were it late."""
        ctx, lead = self._ctx, self._lead
        out = [one for one in (self._agent, *self._others) if one.turn == ctx.turn.serial and one is not lead]
        if lead is None or not out:
            return 0, 0
        conversation, prices = _outlook(ctx, lead, unit)
        conversation.size += sum(estimate.as_read(scale * estimate.REPORT) for one in out if one.parent == MAIN)
        output = max(min(1, 2 * scale) * estimate.CLOSING, lead.usual) * prices.output
        # Hook scripts cannot put off the lead, which answers each background agent's end.
        answers = 0 if ctx.transport.holds else max(0, sum(one.background for one in out) - 1)
        earlier = answers * (conversation.size * prices.read + lead.last_output * prices.output)
        soon, late = (
            conversation.price(prices, after=after) for after in (estimate.SOON, estimate.reporting_time(len(out)))
        )
        return soon + output + earlier, late + output + earlier


def _reserved(ctx: AgentContext, reservations: list[Reservation], unit: str) -> float:
    if window := ctx.turn.window(unit):
        return sum(one.usd for one in reservations) * window.per_dollar() * window.doubt()
    return float(sum(getattr(one, unit) for one in reservations))
