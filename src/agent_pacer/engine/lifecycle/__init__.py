"""Sessions, turns and agents: how each begins and ends."""
