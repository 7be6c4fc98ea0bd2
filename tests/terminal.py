"""A program in a real pseudo-terminal, with a screen to read."""

import contextlib
import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
import threading
import time

import pyte

from agent_pacer.rehearsal.stage import TOOLS
from tests.scenes import eventually


class Terminal:
    def __init__(self, stage, *command, env=None, columns=120, lines=50):
        self._screen = pyte.Screen(columns, lines)
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        environment = {**stage.env, "TERM": "xterm-256color", **(env or {})}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        self._process = subprocess.Popen(command, cwd=stage.repo, env=environment, start_new_session=True, **streams)
        os.close(slave)
        threading.Thread(target=self._draw, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        if error_type:
            print(self.text)
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self._screen.display)

    def press(self, keys):
        os.write(self._master, keys.encode())

    def say(self, text):
        self.press("\x15")  # a refused prompt is put back in the box
        time.sleep(0.1)
        self.press(text)
        self.expect(text[-20:])
        time.sleep(0.3)  # or the Enter is taken for part of a paste
        self.press("\r")

    def expect(self, text, seconds=40):
        eventually(lambda: " ".join(text.split()) in " ".join(self.text.split()), seconds)

    def has_exited(self):
        return self._process.poll() is not None

    def _draw(self):
        stream = pyte.ByteStream(self._screen)
        with contextlib.suppress(OSError):
            while data := os.read(self._master, 65536):
                with contextlib.suppress(TypeError):  # a private sequence that pyte does not know
                    stream.feed(data)


def trust(stage):
    state = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [stage.env.get("ANTHROPIC_API_KEY", "")[-20:]], "rejected": []},
        "projects": {str(stage.repo): {"hasTrustDialogAccepted": True}},
    }
    stage.write(stage.home / ".claude.json", json.dumps(state))


def interactive(stage, *flags, tools=TOOLS, within=(), **options):
    trust(stage)
    flags = ("--model=sonnet", "--permission-mode=default", f"--allowedTools={tools}", *flags)
    terminal = Terminal(stage, *within, stage.client, *flags, **options)
    terminal.expect("❯" if "--continue" in flags else "Claude Code")  # noqa: RUF001
    time.sleep(1)
    return terminal
