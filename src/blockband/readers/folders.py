"""The columns that folders such as year=2024 stand for."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from blockband.readers.dates import as_times, looks_like_times
from blockband.readers.entries import BadEntry, Conventions, as_numbers

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def folder_texts(paths: list[Path]) -> dict[str, list[str | None]]:
    """For each name that all the paths have, its text in each."""
    found = [dict(n.split("=", 1) for n in path.parent.parts if "=" in n) for path in paths]
    return {
        name: [None if own[name] == _NO_VALUE else unquote(own[name]) for own in found]
        for name in found[0]
        if all(name in own for own in found)
    }


def folder_values(name: str, texts: list[str | None], is_numeric: bool) -> Any:
    """Numbers or times where they are needed. As a label, 01 stays as it is written."""
    entries = pa.array(texts, pa.string())
    if all(text is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts):
        return entries.cast(pa.int64())
    if not is_numeric:
        return entries
    try:
        if looks_like_times(entries):
            return as_times(entries, Conventions(None, None), None)
        return as_numbers(entries, Conventions(".", None), True)
    except BadEntry as bad:
        raise ValueError(f"the folder {name}={texts[bad.index]} {bad.fault}") from None
