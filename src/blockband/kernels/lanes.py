"""Sums of powers over adjacent rows, in vectors as wide as the processor's, as portable LLVM.

LLVM's own vectoriser unrolls such loops until their totals no longer fit in registers, and leaves
the last rows to scalar code. These are twice as quick, and compile sooner.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from blockband.kernels.intrinsics import address, intrinsic

_I32, _I64, _FLOAT = ir.IntType(32), ir.IntType(64), ir.DoubleType()

Term = tuple[int, int, int]  # the powers of w, dx and dy


class _Lanes:
    """Emits operations on vectors of floats."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.builder = builder
        wide = "+avx512f" in str(context.codegen().magic_tuple())
        self.width, self.registers = (8, 32) if wide else (4, 16)
        self.floats = ir.VectorType(_FLOAT, self.width)

    def picked(self, vector: Any, lanes: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(lanes))(lanes))

    def spread(self, value: Any) -> Any:
        first = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
        return self.picked(first, [0] * self.width)

    def load(self, data: Any, start: Any, mask: Any) -> Any:
        """Lanes outside any mask repeat the first value."""
        place = self.builder.bitcast(self.builder.gep(data, [start]), self.floats.as_pointer())
        if mask is None:
            return self.builder.load(place, align=8)
        arguments = [place, _I32(8), mask, self.spread(self.builder.load(data))]
        shape = ir.FunctionType(self.floats, [argument.type for argument in arguments])
        name = f"llvm.masked.load.v{self.width}f64.p0"
        load = cgutils.get_or_insert_function(self.builder.module, shape, name)
        return self.builder.call(load, arguments)

    def load_pairs(self, data: Any, start: Any) -> list[Any]:
        """The x and the y of rows that lie as pairs, in an order that no lane has to cross for."""
        first = self.builder.shl(start, _I64(1))
        halves = [self.load(data, self.builder.add(first, _I64(i)), None) for i in (0, self.width)]
        evens = [lane // 2 * 2 + lane % 2 * self.width for lane in range(self.width)]
        order = ir.VectorType(_I32, self.width)
        return [self.builder.shuffle_vector(*halves, order([i + j for i in evens])) for j in (0, 1)]

    def plus(self, a: Any, b: Any) -> Any:
        return self.builder.fadd(a, b, flags=["contract"])

    def least(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered("<", a, b), a, b)

    def greatest(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def reduced(self, vector: Any, join: Callable[[Any, Any], Any]) -> Any:
        while half := vector.type.count // 2:
            lanes = list(range(2 * half))
            vector = join(self.picked(vector, lanes[:half]), self.picked(vector, lanes[half:]))
        return self.builder.extract_element(vector, _I32(0))

    def products(self, factors: Sequence[Any], terms: Sequence[Term]) -> list[Any]:
        """Each term from two halves, which the terms share."""

        @cache
        def product(indexes: tuple[int, ...]) -> Any:
            if half := len(indexes) // 2:
                halves = product(indexes[:-half]), product(indexes[-half:])
                return self.builder.fmul(*halves, flags=["contract"])
            return factors[indexes[0]]

        return [product((0,) * k + (1,) * i + (2,) * j) for k, i, j in terms]

    def over_rows(self, rows: Any, step: Callable[[Any, Any], None], ragged: bool) -> None:
        """Emit `step(start, mask)` for each whole vector, and then for any rows left."""
        builder = self.builder
        whole = builder.and_(rows, _I64(-self.width))
        with cgutils.for_range_slice(builder, _I64(0), whole, _I64(self.width)) as (start, _):
            step(start, None)
        if not ragged:
            return
        with builder.if_then(builder.icmp_signed("<", whole, rows)):
            places = ir.VectorType(_I64, self.width)(list(range(self.width)))
            step(whole, builder.icmp_signed("<", places, self.spread(builder.sub(rows, whole))))


class _Total(NamedTuple):
    """A running figure: a sum of one term, or the least or greatest of a column."""

    place: int
    join: str
    term: Term

    def lean(self) -> float:
        """Towards y rather than x. Totals that lean alike share the most work."""
        return (self.term[2] - self.term[1]) * (1 if self.join == "plus" else 0.5)


def _in_loops(totals: Sequence[_Total], registers: int) -> list[list[_Total]]:
    """In as few loops as leave each one's totals, and its steps, in registers."""
    loops = -(-len(totals) // (registers * 5 // 8))
    ordered = sorted(totals, key=_Total.lean)
    size = -(-len(totals) // loops)
    return [ordered[first : first + size] for first in range(0, len(totals), size)]


def _emit_loop(lanes: _Lanes, totals: Sequence[_Total], columns: Any, frame: Any, rows: Any) -> Any:
    """The totals over all the rows, by their places. A lone column holds pairs."""
    paired = len(columns) == 1
    builder, zeros = lanes.builder, lanes.floats(None)
    starts = {"plus": 0.0, "least": math.inf, "greatest": -math.inf}
    kept = [
        cgutils.alloca_once_value(builder, lanes.spread(_FLOAT(starts[t.join]))) for t in totals
    ]
    x_pivot, y_pivot, scale = map(lanes.spread, frame)

    def step(start: Any, mask: Any) -> None:
        loads = (lanes.load(column, start, mask) for column in columns)
        x, y, *w = lanes.load_pairs(columns[0], start) if paired else loads
        factors = [builder.fmul(w[0], scale) if w else zeros]
        factors += [builder.fsub(x, x_pivot), builder.fsub(y, y_pivot)]
        factors = [own if mask is None else builder.select(mask, own, zeros) for own in factors]
        products = lanes.products(factors, [total.term for total in totals])
        for total, place, product in zip(totals, kept, products, strict=True):
            value = product if total.join == "plus" else x if total.term[1] else y
            builder.store(getattr(lanes, total.join)(builder.load(place), value), place)

    lanes.over_rows(rows, step, ragged=not paired)
    return {
        total.place: lanes.reduced(builder.load(place), getattr(lanes, total.join))
        for total, place in zip(totals, kept, strict=True)
    }


def summer(terms: Sequence[Term]) -> Callable[..., Any]:
    """Make `take(into, columns, rows, x_pivot, y_pivot, scale)`, which writes each term's sum.

    The columns are x, y and any weights; or one of pairs, for a multiple of eight rows. w is the
    weight times the scale. It returns the least and greatest x, then those of y.
    """
    ends = [(join, term) for term in ((0, 1, 0), (0, 0, 1)) for join in ("least", "greatest")]
    totals = [_Total(i, *own) for i, own in enumerate([("plus", t) for t in terms] + ends)]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _Lanes(context, builder)
        arrays = zip(signature.args[1], cgutils.unpack_tuple(builder, args[1]), strict=True)
        columns = [address(context, builder, *array) for array in arrays]
        found: dict[int, Any] = {}
        for own in _in_loops(totals, lanes.registers):
            found |= _emit_loop(lanes, own, columns, args[3:], args[2])
        into = address(context, builder, signature.args[0], args[0])
        for i in range(len(terms)):
            builder.store(found.pop(i), builder.gep(into, [_I32(i)]))
        return cgutils.pack_array(builder, [found[place] for place in sorted(found)])

    @intrinsic
    def take(_: Any, into: Any, columns: Any, rows: Any, a: Any, b: Any, scale: Any) -> Any:
        ends = types.UniTuple(types.float64, 4)
        return ends(into, columns, types.intp, *[types.float64] * 3), generate

    return take


@intrinsic
def store_pair(_: Any, pairs: Any, place: Any, x: Any, y: Any) -> Any:
    """pairs[place], pairs[place + 1] = x, y, in one store."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        both = ir.VectorType(_FLOAT, 2)(None)
        for i in range(2):
            both = builder.insert_element(both, args[2 + i], _I32(i))
        first = builder.gep(address(context, builder, signature.args[0], args[0]), [args[1]])
        builder.store(both, builder.bitcast(first, both.type.as_pointer()), align=8)

    return types.void(pairs, types.uintp, types.float64, types.float64), generate


@intrinsic
def add_together(_: Any, totals: Any, values: Any) -> Any:
    """Add a tuple of floats to the first of these adjacent totals, as one vector."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        more = ir.VectorType(_FLOAT, len(values))(None)
        for i in range(len(values)):
            more = builder.insert_element(more, builder.extract_value(args[1], i), _I32(i))
        place = address(context, builder, totals, args[0], more.type)
        builder.store(builder.fadd(builder.load(place, align=8), more), place, align=8)

    return types.void(totals, values), generate
