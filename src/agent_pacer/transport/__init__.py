"""The two ways in: one process for each hook event, or one warm process on the bridge's pipe."""
