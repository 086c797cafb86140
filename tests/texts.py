"""Reading text that a test has written."""

import io

import blockband as bb


def ignore(warning):
    """For `on_warning`."""


def read(content, blocks="unique", x="x", y="y", **options):
    content = content.encode() if isinstance(content, str) else content
    return bb.summarize_file(io.BytesIO(content), x, y, blocks, **{"on_warning": ignore} | options)


def read_noting(content, **options):
    """The result, and the lines that were left out, by kind."""
    notes = []
    result = read(content, on_warning=notes.append, **options)
    return result, {note.kind: list(note.lines) for note in notes}
