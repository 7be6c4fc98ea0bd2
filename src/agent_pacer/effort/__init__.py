"""Effort decisions. Values go in and a level comes out; nothing here reads or writes."""
