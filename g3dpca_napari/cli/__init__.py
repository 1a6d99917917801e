"""The `g3dpca` command. It imports the heavy libraries only once a subcommand needs them."""

import sys

from ..errors import InputError


def main() -> None:
    from .commands import app
    from .terminal import say

    try:
        app(prog_name="g3dpca")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        say("Error: there is not enough memory. Choose a coarser grid with --spacing.")
        sys.exit(1)
