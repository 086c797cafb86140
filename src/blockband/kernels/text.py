"""Finding where a block of delimited text may be cut."""

from blockband.arrays import Array
from blockband.kernels.jit import kernel

_QUOTE, _NEWLINE, _RETURN, _SPACE = b'"\n\r '


@kernel
def last_record_end(text: Array, sep: int) -> int:
    """The offset just past the last line break that is not inside a quoted cell, or 0.

    As for the parser, a quote opens a cell only at its start, and two in a row stand for one.
    If a cell of several lines goes on after its closing quote, the quotes were strays that would
    swallow rows, and the result is ~(the offset of that record).
    """
    quotes = 0
    for i in range(len(text)):
        quotes += text[i] == _QUOTE
    if not quotes:
        for i in range(len(text) - 1, -1, -1):
            if text[i] == _NEWLINE or (text[i] == _RETURN and i < len(text) - 1):
                return i + 1
        return 0
    end, quoted, may_open, spans_lines = 0, False, True, False
    for i in range(len(text)):
        breaks = text[i] == _NEWLINE or (text[i] == _RETURN and i < len(text) - 1)
        if text[i] == _QUOTE:
            quoted, may_open = may_open and not quoted, quoted
        elif quoted:
            spans_lines |= breaks
        elif breaks or text[i] == sep:
            end, may_open, spans_lines = i + 1 if breaks else end, True, False
        elif text[i] > _SPACE:
            if spans_lines:
                return ~end
            may_open = False
    return end


@kernel
def count_lines(text: Array) -> int:
    """Line breaks, be they LF, CR LF or CR."""
    lines = 0
    for i in range(len(text) - 1):
        lines += (text[i] == _NEWLINE) | ((text[i] == _RETURN) & (text[i + 1] != _NEWLINE))
    return lines + (len(text) > 0 and text[-1] in (_NEWLINE, _RETURN))
