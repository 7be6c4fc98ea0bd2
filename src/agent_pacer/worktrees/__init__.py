"""All the git."""
