"""A hook script: one event from standard input, and one answer to standard output."""

import os
import sys
import zlib

from agent_pacer import codec, events
from agent_pacer.answers import Answer
from agent_pacer.client import hooks
from agent_pacer.engine.core import Engine
from agent_pacer.errors import MalformedEvent


def run(name: str, registration: str) -> None:
    engine = Engine()
    answer = respond(engine, sys.stdin.buffer.read(hooks.MAX_EVENT_BYTES + 1), name, registration)
    engine.close(hastily=name in ("PostToolBatch", "PreToolUse"))
    output, complaint = b"", answer.text if name == "SessionEnd" else None
    if name == "WorktreeCreate":  # which answers with a bare path
        output, complaint = os.fsencode((answer.worktree or {}).get("path", "")), answer.refusal
    elif rendered := hooks.render(name, answer):
        output = codec.dumps(rendered)
    sys.stdout.buffer.write(output)
    sys.stdout.flush()
    if complaint:
        print(f"pacer: {complaint}", file=sys.stderr, flush=True)
    os._exit(1 if complaint else 0)  # the client is waiting, and tearing down the interpreter takes time


def respond(engine: Engine, content: bytes, name: str, registration: str) -> Answer:
    if len(content) > hooks.MAX_EVENT_BYTES:
        return _unread(f"is over {hooks.MAX_EVENT_BYTES // 2**20} MB, the most that pacer reads")
    try:
        event = hooks.parse(codec.loads(content))
    except ValueError, RecursionError:
        return _unread("is not JSON")
    except MalformedEvent as error:
        return _unread(f"is malformed: {error}")
    if event is None:
        return Answer()
    event.by_script, event.transport = True, events.BRIDGE if engine.env.bridge_is_live else events.SCRIPTS
    if engine.env.bridge_is_live and isinstance(event, events.Prompted) and not event.text.lstrip().startswith("/"):
        return Answer()  # the bridge has had it
    if name != "WorktreeCreate":  # each registration must answer that one
        event.fingerprint, event.registration = f"{event.session} {len(content)} {zlib.crc32(content)}", registration
    answer = engine.handle(event)
    engine.do_jobs(answer, event)
    return answer


def _unread(fault: str) -> Answer:
    answer = Answer()
    answer.messages.append(f"A hook event was skipped, as it {fault}. Its spend is counted at the next one.")
    return answer
