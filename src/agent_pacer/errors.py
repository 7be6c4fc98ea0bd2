class PacerError(Exception):
    """An expected failure. Its message is written for the user, and names the cure."""


class MalformedEvent(PacerError):
    """The client sent something that is not a hook event."""


STOPPED_STATUS = 3  # a command's, when a limit cut work short or was passed
