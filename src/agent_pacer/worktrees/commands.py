"""Setup and teardown commands. Those that come with a repository run only once the person has allowed them."""

import json
import os
import subprocess
import tempfile

from agent_pacer import atomic, git, places, shell, wording
from agent_pacer.record import Json
from agent_pacer.worktrees import files
from agent_pacer.worktrees.records import Worktree, WorktreeStore

_TIMEOUT_SECONDS = 20 * 60
_KINDS = ("setup", "teardown")


def needing_approval(store: WorktreeStore, policy: Json) -> dict[str, list[str]]:
    """`policy` holds [layer, command] pairs. A local policy that is committed is the repository's too."""
    layers = _repositorys_layers(store, policy)
    return {kind: [command for layer, command in policy[kind] if layer in layers] for kind in _KINDS}


def allow(store: WorktreeStore, commands: dict[str, list[str]]) -> None:
    with store.lock():
        atomic.write(store.folder / "allowed.json", json.dumps(commands).encode(), mode=0o600)


def runnable(store: WorktreeStore, policy: Json) -> tuple[dict[str, list[str]], list[str]]:
    """The commands that may run, and what to say of those that may not."""
    asked, approval = needing_approval(store, policy), store.folder / "allowed.json"
    approved = not any(asked.values()) or (approval.exists() and approval.read_text() == json.dumps(asked))
    barred = () if approved else _repositorys_layers(store, policy)
    commands = {kind: [command for layer, command in policy[kind] if layer not in barred] for kind in _KINDS}
    complaint = "The project's worktree commands were not run: they wait for a person to run `pacer worktree allow`."
    return commands, [] if approved else [complaint]


def set_up(store: WorktreeStore, worktree: Worktree, commands: dict[str, list[str]]) -> None:
    worktree.teardown = commands["teardown"]
    store.save(worktree)  # so that it is torn down even if this process dies now
    for command in commands["setup"]:
        if fault := _run(store, worktree, command):
            worktree.problems.append(f"Setup of worktree {worktree.name} failed: {fault}")
            break
    if commands["setup"]:
        worktree.left_by_setup = git.names(worktree.folder, "status", "--porcelain", "--untracked-files=all")
    worktree.ready_ns = files.stamp(worktree.folder)


def tear_down(store: WorktreeStore, worktree: Worktree) -> list[str]:
    """Runs each command at most once, and returns the failures."""
    commands, worktree.teardown = worktree.teardown, []
    if commands:
        store.save(worktree)
    faults = [fault for command in commands if (fault := _run(store, worktree, command))]
    return [f"Teardown of worktree {worktree.name} failed: {fault}" for fault in faults]


def _repositorys_layers(store: WorktreeStore, policy: Json) -> tuple[str, ...]:
    has_local = any(layer == "local" for kind in _KINDS for layer, _ in policy[kind])
    return ("project", "local") if has_local and places.local_policy_is_committed(store.root) else ("project",)


def _run(store: WorktreeStore, worktree: Worktree, command: str) -> str | None:
    root = store.root
    variables = {"PACER_WORKTREE_NAME": worktree.name, "PACER_WORKTREE_PATH": worktree.path, "PACER_PROJECT": str(root)}
    shown = wording.plain(command, 120)
    with tempfile.TemporaryFile() as output:  # not a pipe, which a server that it starts would hold open
        try:
            status = subprocess.run(
                [shell.find(), "-c", command],
                cwd=worktree.folder if worktree.folder.is_dir() else root,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=_TIMEOUT_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            return f"`{shown}` ran for over {wording.duration(_TIMEOUT_SECONDS)}."
        output.seek(max(0, output.tell() - 300))
        ending = wording.plain(output.read().decode(errors="replace"), 300)
    return f"`{shown}` exited with {status}. {ending}".strip() if status else None
