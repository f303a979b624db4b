"""The one exception that users are meant to read."""


class MitoflowError(Exception):
    """Something the user can put right. The message names the file or setting, and the cause."""
