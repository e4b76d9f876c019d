"""The two ways in which stoprule says no. Each message is one sentence that ends with the fix."""


class Refusal(Exception):
    """The request is understood and cannot be granted."""

    exit_code = 1


class BadInput(Refusal):
    """A flag, a file or a payload is wrong."""

    exit_code = 2
