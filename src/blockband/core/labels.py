"""Labels, which are the user's own values: their order and their text."""

from typing import Any


def label_text(label: object) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def in_order(labels: list[Any]) -> list[Any]:
    """Sorted, or as they came if they cannot be compared."""
    try:
        return sorted(labels)
    except TypeError:
        return labels
