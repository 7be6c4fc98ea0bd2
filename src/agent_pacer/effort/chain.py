"""Which level an agent runs at, and why. Predicts a run, and explains a recorded one."""

from agent_pacer.effort.levels import LEVELS, rank, supported, traits
from agent_pacer.effort.models import canonical
from agent_pacer.record import Json, Record

AUTO = "auto"  # asks that no level be sent
UNASKED = ("session", "settings", "model-default")  # sources that ask nothing of this agent in particular


class Surroundings(Record):
    """What bears on effort in one session, whatever the agent."""

    settings: Json  # the effort keys of each settings scope, strongest first
    env: str | None = None
    subagent_env: str | None = None
    flag: str | None = None
    ultracode: bool = False
    pins: dict[str, str] | None = None  # the model behind each name that a person or a gateway has made up
    pricing: Json | None = None  # the organisation's own rates
    max_output: int | None = None  # the person's own cap on responses
    max_thinking_tokens: str | None = None


class Case(Record):
    """What bears on one agent's effort."""

    model: str
    is_lead: bool = False
    policy: str | None = None
    requested: str | None = None
    declared: str | None = None
    parent: str | None = None  # a parent subagent's explicit level
    forked_at: str | None = None
    session: str | None = None  # the level chosen for the lead
    session_model: str | None = None


class Outcome(Record):
    level: str | None
    source: str
    lowered_by: str | None = None


def chain(case: Case, around: Surroundings) -> list[tuple[str, str | None]]:
    """Every source, strongest first, with the level that it asks for."""
    same_model = canonical(case.session_model or case.model) == canonical(case.model)
    definition = [("definition", case.declared)]
    return [
        ("locked", around.settings.get("managed", {}).get("lockedEffortLevel")),
        ("policy", case.policy),
        ("env", around.env),
        ("fork", case.forked_at),
        ("call", case.requested),
        *([] if case.is_lead else definition),
        ("parent", case.parent),
        ("subagent-env", None if case.is_lead else around.subagent_env),
        ("session", case.session if same_model else None),
        ("settings", setting(around, case.model)),
        *(definition if case.is_lead else []),
        ("model-default", traits(case.model).default),
    ]


def predict(case: Case, around: Surroundings) -> Outcome:
    source, asked = next((link for link in chain(case, around) if link[1]), ("model-default", None))
    if asked is None:
        return Outcome(level=None, source=source)
    limit = cap(around, case.model, locked=source == "locked")
    capped = limit if limit and rank(asked if asked in LEVELS else "high") > rank(limit) else asked
    level = supported(capped, case.model)
    lowered_by = "model" if capped in LEVELS and level != capped else "cap" if capped != asked else None
    return Outcome(level=level, source=source, lowered_by=lowered_by)


def explain(observed: str | None, case: Case, around: Surroundings) -> Outcome:
    """The prediction if it gives what was observed, and otherwise `unknown`."""
    outcome = predict(case, around)
    return outcome if outcome.level == observed else Outcome(level=observed, source="unknown")


def setting(around: Surroundings, model: str, scopes: tuple[str, ...] | None = None) -> str | None:
    for scope, keys in around.settings.items():
        general = keys.get("effortLevel") if scope != "user" or traits(model).reads_user_level else None
        if (scopes is None or scope in scopes) and (level := _for_model(keys, model, "effortLevel") or general):
            return str(level)
    return None


def cap(around: Surroundings, model: str, *, locked: bool = False, scopes: tuple[str, ...] | None = None) -> str | None:
    """The lowest `maxEffortLevel`. Only an administrator's, or one on the command line, binds a locked level."""
    scopes = ("managed", "flag") if locked else scopes
    caps = [
        _for_model(keys, model, "maxEffortLevel") or keys.get("maxEffortLevel")
        for scope, keys in around.settings.items()
        if scopes is None or scope in scopes
    ]
    return min(filter(None, caps), key=rank, default=None)


def persons_levels(around: Surroundings, model: str) -> list[str]:
    """The levels and caps that the person chose for themselves, outside pacer."""
    own = ("flag", "local", "user")
    general = around.settings.get("user", {}).get("effortLevel")
    chosen = (around.env, around.subagent_env, around.flag, setting(around, model, own) or general)
    return [level for level in (*chosen, cap(around, model, scopes=own)) if level in LEVELS]


def _for_model(keys: Json, model: str, key: str) -> str | None:
    level: str | None = keys.get("modelSettings", {}).get(canonical(model), {}).get(key)
    return level
