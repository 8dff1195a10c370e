"""The error that users are meant to read."""

BAD_INPUT_EXIT_CODE = 2


class RateError(Exception):
    """Bad input. Commands and nodes print it without a traceback and exit 2.

    Attributes:
        cause: What is wrong, naming the file, topic or value.
        cure: What the user can do about it.
    """

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(cause, cure)
        self.cause = cause
        self.cure = cure

    def __str__(self) -> str:
        return f"{self.cause}\n{self.cure}"
