"""What the policy files, the prompt and the environment ask for, resolved once a turn."""
