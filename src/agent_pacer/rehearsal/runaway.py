"""The scene that the doctor plays: one agent does its job, and one never stops."""

from agent_pacer.rehearsal.script import Reply, Request, delegate, search

LIMIT, RESPONSE, STEPS = 20_000, 2_000, 50
DIRECTIVE = "+20k"
PROMPT = "have two subagents look through this repo"
ROLE = "runaway"


def script(request: Request) -> Reply:
    if request.role == ROLE:
        return Reply([search()], text="Still looking.", output=RESPONSE) if request.step < STEPS else Reply()
    if request.role == "finder":
        return Reply(text="billing.py:1 defines charge.", output=300) if request.step else Reply([search()])
    if request.step == 0:
        return Reply([delegate("finder", description="find the billing code", model="haiku", effort="low")])
    if request.step == 1:
        return Reply([delegate(ROLE, description="audit everything", effort="high")])
    return Reply(text="The billing code is in billing.py.")
