"""Counting what was spent."""
