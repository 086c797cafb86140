"""The groups and columns that --only and --compare name."""

from argparse import Namespace
from collections.abc import Collection
from typing import Any

from blockband.cli.saved import Result
from blockband.inputs.table import Table
from blockband.results.summaries import Summaries


def selected(result: Result, options: Namespace) -> Result:
    if not options.only:
        return result
    groups = groups_in(result, "--only")
    if groups.of_columns and len(groups.key_names) > 1:
        # Names of ys narrow the choice that names of groups make.
        ys = {label[0] for label in groups} & set(options.only)
        groups = groups.select(label for label in groups if label[0] in ys or not ys)
        if not (names := [name for name in options.only if name not in ys]):
            return groups
        return groups.select(labels_named(groups, names))
    return groups.select(labels_named(groups, options.only))


def groups_in(result: Result, flag: str) -> Summaries:
    if not isinstance(result, Summaries):
        raise ValueError(f"{flag} needs a result that has groups, as from --by")
    return result


def labels_named(summaries: Summaries, names: list[str]) -> list[Any]:
    """The labels that have one of these names as a part, in the order of the names."""
    by_name: dict[str, list[Any]] = {}
    for label in summaries:
        for part in label[summaries.of_columns :] if len(summaries.key_names) > 1 else (label,):
            by_name.setdefault(str(part), []).append(label)
    _require_known(names, by_name)
    return [label for name in names for label in by_name[name]]


def check_names(options: Namespace, head: Table) -> None:
    """As soon as the labels are known, and before any block is taken."""
    if head.groups is None or not (options.only or options.compare):
        return
    several = len(options.by or ()) + options.by_file > 1
    labels: Any = head.groups.vocabulary.labels if head.groups.vocabulary else ()
    known = dict.fromkeys(str(part) for own in labels for part in (own if several else [own]))
    ys = options.y if len(options.y) > 1 else []
    names = [*(options.only or ()), *(options.compare or ())]
    _require_known([name for name in names if name not in ys], known)


def _require_known(names: list[str], known: Collection[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        some = ", ".join(list(known)[:9])
        raise ValueError(f"no group is named {unknown[0]!r}; some that are: {some}")
