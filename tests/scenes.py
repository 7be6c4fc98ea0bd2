"""A stage for the real client, with what tests ask of it."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

from agent_pacer.install.doctor import OLDEST_WITH_BRIDGE
from agent_pacer.rehearsal.stage import Stage, bundled_client

CLIENT = Path(os.environ.get("PACER_TEST_CLIENT") or bundled_client())
with Stage(client=CLIENT) as _stage:
    VERSION = tuple(map(int, re.findall(r"\d+", _stage.run(CLIENT, "--version").stdout)[:3]))
BRIDGE_LOADS = VERSION >= OLDEST_WITH_BRIDGE
PRICE_TOLERANCE = 0.005 if BRIDGE_LOADS else 0.03  # an older client has an older price list
MCP_TOOL = ("mcp__big__dump", {})
CLOCK = re.compile(r"elapsed (\d+)s(?: / (\d+)s)?")


PACER = f"{sysconfig.get_path('scripts')}/pacer"


def newer_clients_only(lacking):
    return pytest.mark.skipif(not BRIDGE_LOADS, reason=f"an older client lacks {lacking}")


class Production(Stage):
    bridged = False

    def __init__(self, script):
        super().__init__(
            script, client=CLIENT, env={"GIT_DEFAULT_REF_FORMAT": os.environ.get("GIT_DEFAULT_REF_FORMAT", "files")}
        )
        self.data = self.home / ".local/share/pacer"

    def __exit__(self, *error):
        crashes = self.data / "errors.log"
        log = crashes.read_text() if crashes.exists() else ""
        self.await_background()
        super().__exit__(*error)
        assert not log, log

    def policy(self, text):
        return self.write(".claude/pacer.toml", text)

    def user_policy(self, text):
        return self.write(self.home / ".config/pacer/pacer.toml", text)

    def settings(self, **keys):
        self.write(".claude/settings.local.json", json.dumps(keys))

    def define(self, name, **keys):
        header = "".join(f"{key}: {value}\n" for key, value in {"name": name, "description": name, **keys}.items())
        self.write(f".claude/agents/{name}.md", f"---\n{header}---\nDo the work.\n")

    def try_pacer(self, *arguments, **options):
        return self.run(sys.executable, "-m", "agent_pacer", *arguments, **options)

    def sessions(self):
        return json.loads(self.pacer("report", "--json"))["sessions"]

    def agent(self, description):
        agents = self.sessions()[0]["agents"]
        for nameless in (one for one in agents if one["workflow"] and not one["description"]):
            nameless["description"] = "w0"  # an older client records no workflow agent's label
        return next(one for one in agents if description in (one["description"], one["id"]))

    def heard(self, role="main"):
        """All that a model was told, after its prompt."""
        return "\n".join(request.news for request in self.api.of(role))

    def launch(self, prompt="go", *flags, env=None):
        """A client that the test goes on beside."""
        process = self.start(self.headless(*flags), env=env)
        process.stdin.write(prompt)
        process.stdin.close()
        process.stdin = None
        return process

    def converse(self, *prompts):
        """Several prompts in one client, each sent when the last has been answered."""
        results = []
        with self.start(self.headless("--input-format=stream-json")) as process:
            for prompt in prompts:
                prompt = prompt() if callable(prompt) else prompt
                process.stdin.write(json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}) + "\n")
                process.stdin.flush()
                results.append(next(record for record in map(json.loads, process.stdout) if record["type"] == "result"))
            process.communicate(timeout=60)
        return results

    def own_processes(self, containing):
        """Only those that this stage started: nothing else has its home."""
        found = []
        for process in psutil.process_iter(["cmdline", "environ"]):
            is_ours = (process.info["environ"] or {}).get("HOME") == str(self.home)
            if is_ours and containing(" ".join(process.info["cmdline"] or [])):
                found.append(process)
        return found

    def warm_processes(self):
        return self.own_processes(lambda command: " serve" in command and "agent_pacer" in command)

    def await_background(self):
        eventually(lambda: not self.own_processes(lambda command: "in_background" in command))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return outcome


def finish(process):
    """The result of a launched client."""
    try:
        output = process.communicate(timeout=120)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        raise
    return [record for record in map(json.loads, output.splitlines()) if record["type"] == "result"][-1].get(
        "result", ""
    )


def with_mcp_tool(words):
    """The client's flags for a server whose one tool is MCP_TOOL."""
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py")), str(words)]}
    return "--mcp-config", json.dumps({"mcpServers": {"big": server}}), "--allowedTools", MCP_TOOL[0]
