"""Starting the processes that tidy, refill and watch."""

from typing import Literal

from agent_pacer import detached


def start(task: Literal["tidy", "refill", "free", "watch"], data_folder: str, *arguments: object) -> None:
    """Most sleep first, so that the agent that caused them gets going."""
    detached.start("agent_pacer.worktrees.tidying", task, data_folder, *arguments, delay=0 if task == "watch" else 1)
