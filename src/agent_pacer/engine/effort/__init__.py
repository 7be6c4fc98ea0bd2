"""Each agent's effort and model."""
