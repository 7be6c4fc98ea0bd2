"""Starting the processes that tidy, refill and watch, which nothing waits for."""

import json
import os
import subprocess
import sys
from typing import Literal

# It forks, because at exit the client ends every descendant of the bridge's process.
# It sleeps, so that the agent that caused it gets going first.
_PROGRAM = """
import os, sys, time
if os.name == "posix":
    if os.fork():
        os._exit(0)
    os.nice(10)
import json
sys.path[:], task, delay, arguments = json.loads(sys.argv[1])
time.sleep(delay)
from agent_pacer.worktrees.tidying import in_background
in_background[task](*arguments)
"""


def start(task: Literal["tidy", "refill", "free", "watch"], data_folder: str, *arguments: object) -> None:
    path = [entry for entry in sys.path if os.path.isabs(entry)]
    given = json.dumps([path, task, 0 if task == "watch" else 1, [data_folder, *arguments]])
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
