"""Finding where a piece of delimited text may be cut."""

from blockband.kernels.arrays import Array
from blockband.kernels.jit import kernel

_QUOTE, _NEWLINE, _RETURN, _SPACE = b'"\n\r '


@kernel
def last_record_end(text: Array, sep: int) -> tuple[int, bool]:
    """The offset just past the last line break that is not inside a quoted entry, or 0.

    As for the parser, a quote opens an entry only at its start, and two in a row stand for one.
    If an entry of several lines goes on after its closing quote, the quotes were strays that would
    swallow rows, and the result is the offset of that record. The flag says whether it is so.
    """
    quotes = 0
    for i in range(len(text)):
        quotes += text[i] == _QUOTE
    if not quotes:
        for i in range(len(text) - 1, -1, -1):
            if text[i] == _NEWLINE or (text[i] == _RETURN and i < len(text) - 1):
                return i + 1, False
        return 0, False
    end = 0
    quoted = False
    may_open = True
    spans_lines = False
    for i in range(len(text)):
        breaks = text[i] == _NEWLINE or (text[i] == _RETURN and i < len(text) - 1)
        if text[i] == _QUOTE:
            quoted, may_open = may_open and not quoted, quoted
        elif quoted:
            spans_lines |= breaks
        elif breaks or text[i] == sep:
            end = i + 1 if breaks else end
            may_open = True
            spans_lines = False
        elif text[i] > _SPACE:
            if spans_lines:
                return end, True
            may_open = False
    return end, False


@kernel
def count_lines(text: Array) -> int:
    """Line breaks, be they LF, CR LF or CR."""
    lines = 0
    for i in range(len(text) - 1):
        lines += (text[i] == _NEWLINE) | ((text[i] == _RETURN) & (text[i + 1] != _NEWLINE))
    return lines + (len(text) > 0 and text[-1] in (_NEWLINE, _RETURN))
