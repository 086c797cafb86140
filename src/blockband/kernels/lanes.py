"""Sums of powers over adjacent rows, in vectors as wide as the processor's, as portable LLVM.

LLVM's own vectoriser unrolls such loops until their totals no longer fit in registers, and leaves
the last rows to scalar code. These are twice as quick, and compile sooner.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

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
        self.width = 8 if "+avx512f" in str(context.codegen().magic_tuple()) else 4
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

    def over_rows(self, rows: Any, step: Callable[[Any, Any], None]) -> None:
        """Emit `step(start, mask)` for each whole vector, and then for any rows left."""
        builder = self.builder
        whole = builder.and_(rows, _I64(-self.width))
        with cgutils.for_range_slice(builder, _I64(0), whole, _I64(self.width)) as (start, _):
            step(start, None)
        with builder.if_then(builder.icmp_signed("<", whole, rows)):
            places = ir.VectorType(_I64, self.width)(list(range(self.width)))
            step(whole, builder.icmp_signed("<", places, self.spread(builder.sub(rows, whole))))


def summer(terms: Sequence[Term], extremes: bool = False) -> Callable[..., Any]:
    """Make `take(into, x, y, weights, x_pivot, y_pivot, scale)`, which writes each term's sum.

    w is the weight times the scale. `extremes` returns the least x and y, then the greatest.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _Lanes(context, builder)
        into, xs, ys, ws = (address(context, builder, signature.args[i], args[i]) for i in range(4))
        x_pivot, y_pivot, scale = map(lanes.spread, args[4:])
        zeros = lanes.floats(None)
        joins = [lanes.plus] * len(terms) + ([lanes.least] * 2 + [lanes.greatest] * 2) * extremes
        firsts = [lanes.spread(builder.load(column)) for column in (xs, ys)] * 2 * extremes
        totals = [cgutils.alloca_once_value(builder, v) for v in [zeros] * len(terms) + firsts]

        def step(start: Any, mask: Any) -> None:
            x, y = lanes.load(xs, start, mask), lanes.load(ys, start, mask)
            w = builder.fmul(lanes.load(ws, start, mask), scale) if terms[0][0] else zeros
            factors = [w, builder.fsub(x, x_pivot), builder.fsub(y, y_pivot)]
            factors = [f if mask is None else builder.select(mask, f, zeros) for f in factors]
            values = lanes.products(factors, terms) + [x, y, x, y] * extremes
            for total, join, value in zip(totals, joins, values, strict=True):
                builder.store(join(builder.load(total), value), total)

        lanes.over_rows(
            context.make_array(signature.args[1])(context, builder, args[1]).nitems, step
        )
        found = [
            lanes.reduced(builder.load(t), join) for t, join in zip(totals, joins, strict=True)
        ]
        for i in range(len(terms)):
            builder.store(found[i], builder.gep(into, [_I32(i)]))
        return context.make_tuple(builder, signature.return_type, found[len(terms) :])

    @intrinsic
    def take(_: Any, into: Any, x: Any, y: Any, weights: Any, a: Any, b: Any, scale: Any) -> Any:
        result = types.Tuple([types.float64] * 4 * extremes)
        return result(into, x, y, weights, *[types.float64] * 3), generate

    return take
