"""Budgets, effort, a clock and safe worktrees for Claude Code's agents."""

lazy from agent_pacer.errors import PacerError
lazy from agent_pacer.runner.sdk import AgentReport, Budget, Report

__all__ = ["AgentReport", "Budget", "PacerError", "Report"]
__version__ = "0.4.0"
