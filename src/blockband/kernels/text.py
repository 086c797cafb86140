"""Finding where delimited text may be cut."""

from blockband.kernels.arrays import Array
from blockband.kernels.jit import inline, kernel

_QUOTE, _SPACE, _HASH, _SLASH = b'" #/'


@inline
def _is_remark(first: int, second: int) -> bool:
    return (first == _HASH and second == _SPACE) or (first == _SLASH and second == _SLASH)


@kernel
def unmark_quoted(ends: Array, text: Array, sep: int) -> int:
    """Of the line ends marked in `ends`, clear those that lie inside a quoted entry.

    As for the parser, a quote opens an entry only at its start, and two in a row stand for one.
    No quote reaches beyond a line that begins as a remark does. If an entry of several lines goes
    on after its closing quote, the quotes were strays that would swallow rows, and the result is
    the offset of that record. Otherwise it is −1.
    """
    start = 0
    quoted = False
    may_open = True
    spans_lines = False
    for i in range(len(text)):
        if text[i] == _QUOTE:
            quoted, may_open = may_open and not quoted, quoted
        elif quoted and not (ends[i] and _is_remark(text[start], text[start + 1])):
            if ends[i]:
                spans_lines, ends[i] = True, False
        elif ends[i] or text[i] == sep:
            start = i + 1 if ends[i] else start
            quoted, may_open, spans_lines = False, True, False
        elif text[i] > _SPACE:
            if spans_lines:
                return start
            may_open = False
    return -1
