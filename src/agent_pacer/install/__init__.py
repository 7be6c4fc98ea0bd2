"""Registering pacer with Claude Code, and checking the result."""
