"""Errors that are meant for the user: the command line prints their message and no traceback."""


class FacialGANError(Exception):
    """A failure whose message says all that there is to say."""


class InputError(FacialGANError, ValueError):
    """A file, option or setting cannot be used. The message names it, and the cause."""


def check_range(what: str, value: float, limits: tuple[float, float]) -> None:
    if not limits[0] <= value <= limits[1]:
        raise InputError(f"{what} is {value}; it must be between {limits[0]} and {limits[1]}.")
