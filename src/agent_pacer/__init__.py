"""Budgets, effort, a clock and safe worktrees for Claude Code's agents."""

__version__ = "0.3.0"
