"""The one exception that the project raises on purpose."""


class Error(Exception):
    """Input that cannot be compiled or simulated. The message says what, where, and what would work."""
