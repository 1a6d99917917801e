"""The one error that users are expected to meet."""


class InputError(ValueError):
    """Something the user can put right. It names the file or value, the cause and the way out.

    Example:
        >>> try:
        ...     g3d.fit(cohort, (0, 1, 1))
        ... except g3d.InputError as error:
        ...     print(isinstance(error, ValueError))
        True
    """
