"""What the client tells pacer through environment variables, and which processes are running."""

import os
lazy from collections.abc import Mapping

lazy import psutil

from agent_pacer import codec
from agent_pacer.client import layout
from agent_pacer.record import Json

PARENT_VARIABLE, JOB_VARIABLE = "PACER_PARENT", "PACER_JOB"

_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_SHIELD_FILE = "sessionstart-hook-9000.sh"  # the client runs each file of such a name before every command
_SHIELD = """\
case "${PACER_UNCAPPED-}" in
"=") unset CLAUDE_CODE_EXTRA_BODY ;;
"="*) export CLAUDE_CODE_EXTRA_BODY="${PACER_UNCAPPED#=}" ;;
esac
unset PACER_UNCAPPED
"""


class Environment:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables

    @property
    def client(self) -> int:
        """Its process id."""
        pid = self.variables.get("CLAUDE_PID", "")
        return int(pid) if pid.isdecimal() else 0

    @property
    def starting_folder(self) -> str | None:
        return self.variables.get("CLAUDE_PROJECT_DIR") or None

    @property
    def bridge_is_live(self) -> bool:
        return self.variables.get("PACER_BRIDGE", "").partition(":")[0] == str(self.client)

    @property
    def switched_off(self) -> bool:
        return self.variables.get("PACER", "").strip().lower() == "off"

    @property
    def attended(self) -> bool:
        """Whether a person sits at this client, as against a headless run."""
        entry = self.variables.get("CLAUDE_CODE_ENTRYPOINT", "")
        by_entry = "0" if entry.startswith("sdk") or entry.endswith("github-action") else "1"  # for an older client
        return self.variables.get("CLAUDE_CODE_SESSION_ATTENDED", by_entry) != "0"

    @property
    def has_collector(self) -> bool:
        return self.variables.get("CLAUDE_CODE_ENABLE_TELEMETRY", "").lower() in ("1", "true", "yes", "on")

    @property
    def jobs(self) -> list[Json]:
        """Those that this client is inside, outermost first: `id`, `started`, `source`, `amounts` and data `folder`."""
        given = self.variables.get(JOB_VARIABLE)
        return list(codec.loads(given.encode())) if given else []

    @property
    def pays_by_token(self) -> bool:
        """Whether it is certain to have no subscription. At a terminal, a person may have declined the key."""
        names = (*_CLOUDS, *["ANTHROPIC_API_KEY"] * (not self.attended))
        return any(self.variables.get(name, "") not in ("", "0", "false") for name in names)

    @property
    def parent_session(self) -> str | None:
        """The session whose agent started this client from its shell."""
        pid, _, session = self.variables.get(PARENT_VARIABLE, "").partition(":")
        return session if session and pid != str(self.client) else None

    def mark_children(self, session: str) -> str:
        """Lets a client that is started from this session's shell find its parent. The bridge sets the result."""
        mark = f"{self.client}:{session}"
        if path := self.variables.get("CLAUDE_ENV_FILE"):
            with open(path, "a") as file:
                file.write(f"export {PARENT_VARIABLE}={mark}\n")
        return mark

    def shield_commands(self, session: str) -> None:
        """Gives the session's commands the person's own extra body, while the bridge has a cap in that variable."""
        folder = layout.session_folder(session)
        os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, _SHIELD_FILE), "w") as file:
            file.write(_SHIELD)

    def start_of(self, pid: int) -> float | None:
        """When the process began, or None if there is none."""
        try:
            return psutil.Process(pid).create_time()
        except psutil.Error:
            return None

    def await_exit(self) -> None:
        psutil.Process(self.client).wait()


OWN = Environment(os.environ)
