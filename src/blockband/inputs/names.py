"""Finding a column by its name."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from blockband.core.errors import Advice, AdvisedError


def match_name(wanted: Any, names: list[str]) -> int:
    """Where a name stands: exactly or, failing that, but for letter case and spacing."""
    places = matches(wanted, names)
    if not places:
        raise unknown_name(wanted, names)
    if len(places) > 1:
        listed = " and ".join(str(place + 1) for place in places)
        raise ValueError(f"columns {listed} are all named {wanted!r}; rename all but one")
    return places[0]


def matches(wanted: Any, names: list[str]) -> list[int]:
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [
        place for place, name in enumerate(names) if plain_name(name) == plain_name(wanted)
    ]


def plain_name(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def is_real(name: str) -> bool:
    """Whether it is more than a position, or what a column without a name is called."""
    return not re.fullmatch(r"(x|y|weights|group)?\d*", name)


def shared_name(role: str, name: str, other: str, where: str) -> str:
    """Of two columns that must be the same one."""
    if name != other and is_real(name) and is_real(other) and plain_name(name) != plain_name(other):
        raise ValueError(
            f"{role} is {name!r} here but {other!r} in {where}; use the same column, "
            "or give it the same name"
        )
    return other if is_real(other) else name


def require_column(name: Any, names: list[Any]) -> None:
    if name not in names:
        raise unknown_name(name, names)
    if names.count(name) > 1:
        raise ValueError(f"{names.count(name)} columns are named {name!r}; rename all but one")


def unknown_name(name: Any, names: Iterable[Any]) -> ValueError:
    known = [str(other) for other in names]
    folded = {other.casefold(): other for other in known}
    near = [folded[match] for match in difflib.get_close_matches(str(name).casefold(), folded)]
    listed = ", ".join(map(repr, near or known[:20])) + (", …" if not near and known[20:] else "")
    others = f"the columns are {listed}" if known else "there are none"
    hint = f"did you mean {listed}?" if near else others
    if len(parts := str(name).split(",")) > 1 and all(matches(part, known) for part in parts):
        apart = Advice(f"give a list, {[p.strip() for p in parts]}", "repeat the option for each")
        return AdvisedError(f"no column is named {name!r}, which lists {len(parts)}", apart)
    return ValueError(f"no column is named {name!r}; {hint}")
