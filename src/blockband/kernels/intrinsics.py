"""The few machine operations that Numba lacks, as portable LLVM."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _numba_intrinsic

_I32 = ir.IntType(32)
_F64 = ir.DoubleType()


def _intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], _numba_intrinsic(definition))


def by_type(**versions: Any) -> Callable[..., Any]:
    """Make a function that calls the version named after its first argument's type, or `other`."""

    @_intrinsic
    def call(typing: Any, *args: Any) -> Any:
        version = types.Dispatcher(versions.get(str(args[0])) or versions["other"])
        inner = version.get_call_type(typing, args, {})

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            unpacked = cgutils.unpack_tuple(builder, values[0])
            return context.get_function(version, inner)(builder, unpacked)

        return inner.return_type(types.StarArgTuple.from_types(args)), generate

    return call


def _reinterpret(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@_intrinsic
def bits(_: Any, value: Any) -> Any:
    """The 64 bits of a number, as an int64."""
    return types.int64(value), _reinterpret


@_intrinsic
def from_bits(_: Any, pattern: Any, like: Any) -> Any:
    """The inverse of `bits`, for a number of the same type as `like`."""
    return like(types.int64, like), _reinterpret


@_intrinsic
def high_product(_: Any, a: Any, b: Any) -> Any:
    """The upper 64 bits of the product of two uint64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(factor, wide) for factor in args))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@_intrinsic
def readonly(_: Any, array: Any) -> Any:
    """The same array typed as read-only, so that both sorts share one compiled routine."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if context.enable_nrt:
            context.nrt.incref(builder, signature.return_type, args[0])
        return args[0]

    return array.copy(readonly=True)(array), generate


@_intrinsic
def blank(_: Any, dtype: Any) -> Any:
    """A zeroed record on the stack; it lives until the calling function returns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        space = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype))
        space.align = 64
        cgutils.memset(builder, space, ir.IntType(64)(dtype.dtype.size), 0)
        return space

    return dtype.dtype(dtype), generate


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(_address(context, builder, signature, args), [args[1]])
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(item, cgutils.voidptr_t), _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.intp), generate


def vector_adder(*terms: str) -> Callable[..., Any]:
    """Make `add(sums, a, b, scale)`, which adds scale·term to each of `sums` in one vector step.

    A term is a product of up to three letters: "abb" is a·b², and "" is 1.
    """
    pair, vector = ir.VectorType(_F64, 2), ir.VectorType(_F64, len(terms))
    lanes = ir.VectorType(_I32, len(terms))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def spread(first: Any, second: Any, picks: list[int]) -> Any:
            both = builder.insert_element(pair(None), first, _I32(0))
            both = builder.insert_element(both, second, _I32(1))
            return builder.shuffle_vector(both, pair([1.0, 1.0]), lanes(picks))

        product = spread(args[3], args[3], [0] * len(terms))
        for place in range(3):
            picks = ["ab1".index(term.ljust(3, "1")[place]) for term in terms]
            product = builder.fmul(product, spread(args[1], args[2], picks), flags=["contract"])
        sums = builder.bitcast(_address(context, builder, signature, args), vector.as_pointer())
        total = builder.fadd(builder.load(sums, align=8), product, flags=["contract"])
        builder.store(total, sums, align=8)

    @_intrinsic
    def add(_: Any, sums: Any, a: Any, b: Any, scale: Any) -> Any:
        return types.void(sums, types.float64, types.float64, types.float64), generate

    return add
