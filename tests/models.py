"""Scripted models, for the real client and for the driver alike."""

import random

from agent_pacer.rehearsal.script import Reply, delegate

ASKED = "Give your final report"


def bash(command, **options):
    return "Bash", {"command": command, **options}


def workflow(body):
    return "Workflow", {"script": f"export const meta = {{name: 'w', description: 'a {{brace'}}\n{body}"}


def steps(*replies):
    """A model that gives these in turn, and then finishes. A tool call or a list of them is a reply."""

    def script(request):
        reply = replies[request.step] if request.step < len(replies) else Reply(text="closing words")
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply if isinstance(reply, list) else [reply])

    return script


def cast(main, others=None, **roles):
    return lambda request: {"main": main, **roles}.get(request.role, others or steps())(request)


def stubborn(output=1000, most=200, **options):
    """Ignores every notice, and never repeats a call. `output` may be a range."""

    def script(request):
        size = random.Random(f"{request.role}{request.step}").choice(output) if isinstance(output, range) else output
        tools = [("Glob", {"pattern": f"{{*.py,{request.step}}}"})] if request.step < most else []
        return Reply(tools, text=f"finding {request.role}-{request.step}", output=size, **options)

    return script


def cooperative(output=1000, **options):
    """Works until it is asked for its report."""
    working = stubborn(output, **options)

    def script(request):
        reply = working(request)
        return Reply(text=f"report of {request.role}", output=reply.output) if ASKED in request.news else reply

    return script


def crowd(count, **options):
    return [delegate(f"w{index}", **options) for index in range(count)]


def launching(kind, count=1):
    """The lead's calls that start `count` agents of a kind, with the roles w0, w1 and so on."""
    if kind == "workflow":
        thunks = ", ".join(f"() => agent('ROLE:w{index}', {{label: 'w{index}'}})" for index in range(count))
        return [workflow(f"return await parallel([{thunks}])")]
    return crowd(count, run_in_background=kind == "background")


KINDS = ["foreground", "background", "workflow"]
