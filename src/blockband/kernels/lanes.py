"""Updating all of a slot's sums and extremes in a few vector steps, as portable LLVM.

x keeps to the even lanes and y to the odd ones, so that nothing crosses between the halves of a
vector, which is slow without AVX-512.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from blockband.kernels.intrinsics import address, intrinsic

_I32 = ir.IntType(32)
_FOUR = ir.VectorType(ir.DoubleType(), 4)

LANES = (
    *((1, 0), (0, 1), (2, 0), (0, 2)),
    *((0, 0), (0, 0), (1, 1), (2, 2)),
    *((3, 0), (0, 3), (4, 0), (0, 4)),
    *((2, 1), (1, 2), (3, 1), (1, 3)),
)
"""The powers of dx and dy that each lane adds up."""


def _picked(builder: Any, first: Any, second: Any, *lanes: int) -> Any:
    """Lanes by number, counting through `first` and then `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(_I32, len(lanes))(lanes))


def _spread(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, 4)(None), value, _I32(0))
    return _picked(builder, vector, vector, 0, 0, 0, 0)


def _alternating(builder: Any, even: Any, odd: Any) -> Any:
    return _picked(builder, _spread(builder, even), _spread(builder, odd), 0, 5, 2, 7)


def _products(builder: Any, both: Any, scale: Any) -> list[Any]:
    """The four vectors of LANES, each times `scale`, from `both` = (dx, dy, dx, dy)."""

    def times(a: Any, b: Any) -> Any:
        return builder.fmul(a, b, flags=["contract"])

    ones = _FOUR([1.0] * 4)
    cross = times(both, _picked(builder, both, both, 1, 0, 3, 2))
    low = times(times(scale, both), _picked(builder, ones, both, 0, 1, 6, 7))
    mixed = times(scale, _picked(builder, ones, cross, 0, 1, 6, 7))
    mixed = times(mixed, _picked(builder, ones, cross, 0, 1, 2, 7))
    return [low, mixed, times(low, times(both, both)), times(low, cross)]


def _adder(vectors: int) -> Callable[..., Any]:
    """Make `add(sums, x, y, pivots, scale)`, where `pivots` holds the bits of two floats."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        sums, x, y, pivots, scale = args
        sums = address(context, builder, signature.args[0], sums, _FOUR)
        pair = ir.VectorType(x.type, 2)
        pivots = builder.load(address(context, builder, signature.args[3], pivots, pair), align=8)
        pivots = _picked(builder, pivots, pivots, 0, 1, 0, 1)
        both = builder.fsub(_alternating(builder, x, y), pivots)
        for i, product in enumerate(_products(builder, both, _spread(builder, scale))[:vectors]):
            place = builder.gep(sums, [_I32(i)])
            total = builder.fadd(builder.load(place, align=8), product, flags=["contract"])
            builder.store(total, place, align=8)

    @intrinsic
    def add(_: Any, sums: Any, x: Any, y: Any, pivots: Any, scale: Any) -> Any:
        return types.void(sums, types.float64, types.float64, pivots, types.float64), generate

    return add


add_eight = _adder(2)
add_sixteen = _adder(4)


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    """Of floats, in one step. After a NaN the result means nothing."""
    name = "llvm.minnum." + ("v4f64" if a.type == _FOUR else "f64")
    minimum = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(a.type, [a.type] * 2), name
    )
    return builder.call(minimum, [a, b], fastmath=["nnan", "nsz"])


@intrinsic
def lesser(_: Any, a: Any, b: Any) -> Any:
    """The lesser of two floats, in a form that vectorises."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _lesser(builder, *args)

    return types.float64(types.float64, types.float64), generate


def _with_opposites(builder: Any, values: Any) -> Any:
    """With the last two lanes in reverse order: floats negated, and keys flipped."""
    opposites = builder.fneg(values) if values.type == _FOUR else builder.not_(values)
    return _picked(builder, values, opposites, 0, 1, 6, 7)


@intrinsic
def widen(_: Any, extremes: Any, x: Any, y: Any) -> Any:
    """Lower the four numbers whose bits are in `extremes` to x, y, −x and −y.

    x is a float, or a key, whose opposite is its `flipped` key.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = address(context, builder, signature.args[0], args[0], _FOUR)
        stored = builder.load(place, align=8)
        if x == types.float64:
            both = _alternating(builder, args[1], args[2])
            least = _lesser(builder, _with_opposites(builder, both), stored)
        else:  # keys read as floats may be NaN or subnormal, so the two kinds are kept apart
            keys = _with_opposites(builder, _spread(builder, args[1]))
            known = builder.bitcast(stored, keys.type)
            keys = builder.select(builder.icmp_signed("<", keys, known), keys, known)
            floats = _with_opposites(builder, _spread(builder, args[2]))
            floats = _lesser(builder, floats, _picked(builder, stored, stored, 1, 1, 3, 3))
            least = _picked(builder, builder.bitcast(keys, _FOUR), floats, 0, 5, 2, 7)
        builder.store(least, place, align=8)

    return types.void(extremes, x, types.float64), generate
