"""What ran, for people and for programs."""
