"""The `g3dpca` command. It imports the heavy libraries only once a subcommand needs them."""

import atexit
import gc
import io
import sys

from ..errors import InputError


def main() -> None:
    from .commands import app
    from .terminal import say

    atexit.register(gc.freeze)  # or Python would walk every library's objects before it exits
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="g3dpca", windows_expand_args=False)  # a pattern is one source, not a list
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        say("Error: there is not enough memory. Choose a coarser grid with --spacing.")
        sys.exit(1)
