"""What the caller has settled about a text file."""

import codecs
from dataclasses import dataclass

from blockband.core.checks import choice

KEEPABLE = ("comment", "units", "header", "total", "footer")


@dataclass(frozen=True)
class TextOptions:
    """None leaves a question to the file."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    date_format: str | None = None
    dayfirst: bool | None = None
    na_values: tuple[str, ...] = ()
    keep_labels: tuple[str, ...] = ()
    header: bool | None = None
    row_names: bool | None = None
    quotes: bool = True
    keep: tuple[str, ...] = ()
    bad_lines: str = "raise"

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep.encode()) != 1 or self.sep in '"\r\n\0'):
            raise ValueError(f"sep must be one ASCII character, not {self.sep!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        choice(self.bad_lines, "bad_lines", ("raise", "skip", "fit"))
        for kind in self.keep:
            choice(kind, "keep", KEEPABLE)
        try:
            "".encode(self.encoding)  # which also refuses codecs that are not for text
        except LookupError:
            raise ValueError(f"unknown encoding {self.encoding!r}") from None

    @property
    def is_utf8(self) -> bool:
        return codecs.lookup(self.encoding).name == "utf-8"
