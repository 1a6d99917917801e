"""The one error that users are expected to meet."""


class InputError(ValueError):
    """Something the user can put right. It names the file or value, the cause and the way out."""
