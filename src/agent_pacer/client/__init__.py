"""All that knows Claude Code's formats: events, answers, transcripts and settings."""
