"""One budget over every client that a command or a program starts."""
