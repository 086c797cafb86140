"""Errors whose advice suits the caller, and that say which group or column they are about."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from blockband.core.labels import label_text


class Advice(NamedTuple):
    """What to do about a fault, as a Python caller would do it and as a user of the command."""

    in_python: str
    in_command: str

    @classmethod
    def plain(cls, words: str) -> "Advice":
        return cls(words, words)

    @classmethod
    def naming(cls, words: str, option: str, flag: str = "") -> "Advice":
        """`words` has {} where the option goes. Its flag follows from its name, unless given."""
        flag = flag or "--" + option.replace("_", "-")
        return cls(words.format(f"{option}="), words.format(flag))


IF_OMITTED = Advice('nan_policy="omit" drops it', "without --nan-policy raise it is dropped")


class AdvisedError(ValueError):
    """A fault whose remedy is an option, which Python and the command spell differently."""

    def __init__(self, fault: str, advice: Advice) -> None:
        super().__init__(fault, advice)

    def __str__(self) -> str:
        fault, advice = self.args
        return f"{fault}; {advice.in_python}"

    def for_command(self) -> str:
        fault, advice = self.args
        return f"{fault}; {advice.in_command}"


def value_error(fault: str, advice: Advice | None) -> ValueError:
    return ValueError(fault) if advice is None else AdvisedError(fault, advice)


@contextmanager
def blamed_on(label: Hashable) -> Iterator[None]:
    """Put the label, unless it is None, before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        if label is not None and error.args:
            error.args = (f"for {label_text(label)}: {error.args[0]}", *error.args[1:])
        raise
