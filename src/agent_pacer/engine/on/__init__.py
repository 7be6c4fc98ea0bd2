"""One handler for each kind of event. None imports another."""
