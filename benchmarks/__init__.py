"""Every figure in docs/figures.md. Each compares things measured in the same run."""
