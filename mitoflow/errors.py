"""The one exception that users are meant to read."""


class MitoflowError(Exception):
    """Something the user can put right. The message names the file or setting, and the cause."""


class NeedsOption(MitoflowError):
    """The images leave an option open. A person can read it from `picture`, a JPEG."""

    def __init__(self, message: str, name: str = "", picture: bytes = b"") -> None:
        super().__init__(message)
        self.name, self.picture = name, picture


def last_line(trace: object) -> str:
    """The cause, from another process's traceback."""
    return str(trace).strip().splitlines()[-1]
