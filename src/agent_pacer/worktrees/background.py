"""Starting the process that tidies and refills, which nothing waits for. Importing this imports no git."""

import json
import os
import subprocess
import sys

from agent_pacer.record import Json

# It forks, because at exit the client ends every descendant of the bridge's process.
# It sleeps, so that the agent that caused it gets going first.
_PROGRAM = """
import os, sys, time
if os.name == "posix":
    if os.fork():
        os._exit(0)
    os.nice(10)
time.sleep(1)
import json
sys.path[:], arguments = json.loads(sys.argv[1])
from agent_pacer.worktrees.tidying import in_background
in_background(*arguments)
"""


def start(
    data_folder: str, project: str, *, policy: Json | None = None, after: int = 0, collecting: bool = False
) -> None:
    path = [entry for entry in sys.path if os.path.isabs(entry)]
    given = json.dumps([path, [data_folder, project, policy, after, collecting]])
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-X", "utf8", "-c", _PROGRAM, given],
        cwd=data_folder,
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
        start_new_session=True,
    )
    if os.name == "posix":
        process.wait()
