"""How every experiment starts and fails."""

import sys
from collections.abc import Callable

from absl import app, flags, logging

from turbjax import hosts, parallel
from turbjax.errors import InputError


def _parse(arguments: list[str]) -> list[str]:
    try:
        rest = flags.FLAGS(arguments)
    except (flags.Error, AttributeError, KeyError, TypeError) as error:  # ml-collections raises these for a bad key.
        # It also quotes the whole traceback of an error in a config file, of which the last line is the cause.
        text = str(error).strip()
        raise InputError(text.splitlines()[-1] if "Traceback" in text else " ".join(text.split())) from error
    if rest[1:]:
        raise InputError(f"unexpected arguments: {' '.join(rest[1:])}")
    return rest


def run(main: Callable[[], None]) -> None:
    """Parse the flags and call `main`. What the user can mend ends in one line, and no traceback."""

    def start(_: list[str]) -> None:
        if not flags.FLAGS["verbosity"].present:
            logging.set_verbosity(logging.WARNING)
        parallel.one_device_per_core()
        parallel.keep_compiled_code()
        hosts.join()
        main()

    try:
        app.run(start, flags_parser=_parse)
    except (InputError, OSError) as error:
        hosts.fail(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
