"""The `blockband` command."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from blockband.cli.arguments import parse, parse_compile
from blockband.core.errors import AdvisedError
from blockband.readers.no_pandas import put_off_pandas


def script() -> None:
    """The command as a process of its own, which may therefore tune the interpreter."""
    # Idle BLAS threads spin, and the collector would walk Numba's objects again and again.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    put_off_pandas()
    status = main()
    if status:
        sys.stderr.flush()
        os._exit(status)  # a worker may still be inside a library that a normal exit would unload
    gc.freeze()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        _obey(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would complain again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (
        ValueError,
        TypeError,
        OSError,
        EOFError,
        ImportError,
        MemoryError,
    ) as error:
        print(f"blockband: {_one_line(error)}", file=sys.stderr)
        return 1
    return 0


def _obey(arguments: Sequence[str]) -> None:
    # The imports are late so that --help does not wait for Numba.
    if list(arguments[:1]) == ["compile"]:
        from blockband.api.precompile import precompile

        precompile(parse_compile(arguments[1:]).processes)
        return
    options = parse(arguments)
    from blockband.cli.run import run

    run(options)


def _one_line(error: BaseException) -> str:
    text = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    if isinstance(error, AdvisedError):
        text = error.for_command()
    return " ".join(text.splitlines())
