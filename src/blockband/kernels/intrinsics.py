"""The few machine operations that Numba lacks, as portable LLVM."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _numba_intrinsic

_I32 = ir.IntType(32)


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
def rarely(_: Any, condition: Any) -> Any:
    """The condition, with a hint to lay its branch out of the way."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = ir.IntType(1)
        shape = ir.FunctionType(flag, [flag, flag])
        expect = cgutils.get_or_insert_function(builder.module, shape, "llvm.expect.i1")
        return builder.call(expect, [args[0], flag(0)])

    return types.boolean(types.boolean), generate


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


@_intrinsic
def copy_record(_: Any, into: Any, record: Any) -> Any:
    """into = record. Numba's own assignment moves one byte at a time."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, *args, ir.IntType(64)(record.size), 1)

    return types.void(into, record), generate


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(_address(context, builder, signature, args), [args[1]])
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(item, cgutils.voidptr_t), _I32(0), _I32(2), _I32(1)])

    return types.void(array, types.intp), generate


def _pair(builder: Any, first: Any, second: Any) -> Any:
    both = builder.insert_element(ir.VectorType(first.type, 2)(None), first, _I32(0))
    return builder.insert_element(both, second, _I32(1))


@_intrinsic
def lower_pair(_: Any, least: Any, a: Any, b: Any) -> Any:
    """Lower the two numbers whose bits are in `least` to a and b, in one vector step.

    After a NaN they mean nothing.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = _pair(builder, args[1], args[2])
        data = _address(context, builder, signature, args)
        place = builder.bitcast(data, values.type.as_pointer())
        stored = builder.load(place, align=8)
        floats = a == types.float64
        shape = ir.FunctionType(values.type, [values.type] * 2)
        name = "llvm.minnum.v2f64" if floats else "llvm.smin.v2i64"
        minimum = cgutils.get_or_insert_function(builder.module, shape, name)
        flags = ["nnan", "nsz"] if floats else []
        builder.store(builder.call(minimum, [values, stored], fastmath=flags), place, align=8)

    return types.void(least, a, a), generate


def vector_adder(*terms: str) -> Callable[..., Any]:
    """Make `add(sums, a, b, pivots, scale)`, which adds scale·term to each sum in one vector step.

    `pivots` points at the floats (a₀, b₀, −1, any). A term is a product of up to three letters:
    "abb" is (a − a₀)·(b − b₀)², and "" is 1.
    """
    lanes = ir.VectorType(_I32, len(terms))
    four = ir.VectorType(ir.DoubleType(), 4)
    picks = [["ab1".index(term.ljust(3, "1")[place]) for term in terms] for place in range(3)]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def vector(position: int, kind: Any) -> Any:
            array = context.make_array(signature.args[position])(context, builder, args[position])
            return builder.bitcast(array.data, kind.as_pointer())

        both = _pair(builder, args[1], args[2])
        padded = builder.shuffle_vector(both, both.type(None), ir.VectorType(_I32, 4)([0, 1, 2, 2]))
        factors = builder.fsub(padded, builder.load(vector(3, four), align=8))
        scale = _pair(builder, args[4], args[4])
        product = builder.shuffle_vector(scale, scale, lanes(None))
        for each in picks:
            factor = builder.shuffle_vector(factors, factors, lanes(each))
            product = builder.fmul(product, factor, flags=["contract"])
        sums = vector(0, product.type)
        total = builder.fadd(builder.load(sums, align=8), product, flags=["contract"])
        builder.store(total, sums, align=8)

    @_intrinsic
    def add(_: Any, sums: Any, a: Any, b: Any, pivots: Any, scale: Any) -> Any:
        return types.void(sums, types.float64, types.float64, pivots, types.float64), generate

    return add
