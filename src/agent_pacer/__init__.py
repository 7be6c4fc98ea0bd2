"""Budgets, effort, a clock and safe worktrees for Claude Code's agents."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from agent_pacer.errors import PacerError
    from agent_pacer.runner.sdk import AgentReport, Budget, Report

__all__ = ["AgentReport", "Budget", "PacerError", "Report"]
__version__ = "0.4.0"

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Every hook script imports this package, and must not pay for these."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from agent_pacer.runner import sdk

        return getattr(sdk, name)
