"""Keeping pandas out of the command, unless a file holds one of its own types."""

import sys


class _Refusal:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command does without pandas", name=name)


_REFUSAL = _Refusal()


def put_off_pandas() -> None:
    """PyArrow imports pandas if it can, which costs a sixth of a short run and serves nothing."""
    sys.meta_path.insert(0, _REFUSAL)


def allow_pandas() -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _REFUSAL]
