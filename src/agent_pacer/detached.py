"""Starting a process that nothing waits for."""

import json
import os
import subprocess
import sys

# It forks, because at exit the client ends every descendant of the bridge's process.
_PROGRAM = """
import os, sys, time
if os.name == "posix":
    if os.fork():
        os._exit(0)
    os.nice(10)
import importlib, json
sys.path[:], module, task, delay, arguments = json.loads(sys.argv[1])
time.sleep(delay)
importlib.import_module(module).in_background[task](*arguments)
"""


def start(module: str, task: str, data_folder: str, *arguments: object, delay: float = 0) -> None:
    """Calls the function that the module's `in_background` has under `task`."""
    path = [entry for entry in sys.path if os.path.isabs(entry)]
    given = json.dumps([path, module, task, delay, [data_folder, *arguments]])
    nowhere = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _PROGRAM, given],
        cwd=data_folder,
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),  # on Windows, so that it outlives the console
    )
    if os.name == "posix":
        process.wait()
