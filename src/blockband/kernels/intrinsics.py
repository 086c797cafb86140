"""The few machine operations that Numba lacks, as portable LLVM."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _numba_intrinsic

_I32 = ir.IntType(32)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's decorator, with types."""
    return cast(Callable[..., Any], _numba_intrinsic(definition))


def by_type(**versions: Any) -> Callable[..., Any]:
    """Make a function that calls the version named after its first argument's type, or `other`."""

    @intrinsic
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


@intrinsic
def bits(_: Any, value: Any) -> Any:
    """The 64 bits of a number, as an int64."""
    return types.int64(value), _reinterpret


@intrinsic
def from_bits(_: Any, pattern: Any, like: Any) -> Any:
    """The inverse of `bits`, for a number of the same type as `like`."""
    return like(types.int64, like), _reinterpret


@intrinsic
def high_product(_: Any, a: Any, b: Any) -> Any:
    """The upper 64 bits of the product of two uint64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(factor, wide) for factor in args))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def rarely(_: Any, condition: Any) -> Any:
    """The condition, with a hint to lay its branch out of the way."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = ir.IntType(1)
        shape = ir.FunctionType(flag, [flag, flag])
        expect = cgutils.get_or_insert_function(builder.module, shape, "llvm.expect.i1")
        return builder.call(expect, [args[0], flag(0)])

    return types.boolean(types.boolean), generate


@intrinsic
def plain(_: Any, value: Any) -> Any:
    """A constant without its literal type, for which a callee would be compiled once more."""
    return types.unliteral(value)(types.unliteral(value)), lambda c, b, s, args: args[0]


@intrinsic
def readonly(_: Any, array: Any) -> Any:
    """The same array typed as read-only, so that both sorts share one compiled routine."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if context.enable_nrt:
            context.nrt.incref(builder, signature.return_type, args[0])
        return args[0]

    return array.copy(readonly=True)(array), generate


@intrinsic
def as_floats(_: Any, array: Any) -> Any:
    """An array of 64-bit numbers typed as float64. Numba's `view` refuses read-only ones."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        context.nrt.incref(builder, array, args[0])
        given = context.make_array(array)(context, builder, args[0])
        result = context.make_array(signature.return_type)(context, builder)
        for name in ("meminfo", "nitems", "itemsize", "shape", "strides"):
            setattr(result, name, getattr(given, name))
        result.data = builder.bitcast(given.data, result.data.type)
        return result._getvalue()

    return array.copy(dtype=types.float64)(array), generate


@intrinsic
def blank(_: Any, dtype: Any) -> Any:
    """A zeroed record on the stack; it lives until the calling function returns."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        space = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype))
        space.align = 64
        cgutils.memset(builder, space, ir.IntType(64)(dtype.dtype.size), 0)
        return space

    return dtype.dtype(dtype), generate


@intrinsic
def copy_record(_: Any, into: Any, record: Any) -> Any:
    """into = record. Numba's own assignment moves one byte at a time."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, *args, ir.IntType(64)(record.size), 1)

    return types.void(into, record), generate


def address(context: Any, builder: Any, kind: Any, array: Any, item: Any = None) -> Any:
    """Where an array's data begin, as a pointer to its own items or to this LLVM type."""
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, item.as_pointer()) if item else data


@intrinsic
def read_at(_: Any, place: Any, kind: Any) -> Any:
    """The number of this NumPy type at an address, which need not be aligned."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_value_type(signature.return_type)
        return builder.load(builder.inttoptr(args[0], item.as_pointer()), align=1)

    return kind.instance_type(types.int64, kind), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        item = builder.gep(address(context, builder, signature.args[0], args[0]), [args[1]])
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(item, cgutils.voidptr_t), _I32(0), _I32(2), _I32(1)])

    return types.void(array, types.intp), generate


@intrinsic
def stack_floats(_: Any, size: Any) -> Any:
    """A constant number of unset floats, which live until the calling function returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(ir.DoubleType(), size.literal_value)
        space.align = 64
        array = context.make_array(signature.return_type)(context, builder)
        step = args[0].type(8)
        layout = {"shape": [args[0]], "strides": [step], "itemsize": step}
        context.populate_array(array, data=space, meminfo=None, **layout)
        return array._getvalue()

    return types.float64[::1](size), generate


@intrinsic
def stretch(_: Any, whole: Any, start: Any, stop: Any) -> Any:
    """whole[start:stop] for start ≥ 0, of an array or of each array in a tuple.

    It makes a fraction of the code that a slice does.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def cut(kind: Any, value: Any) -> Any:
            if not isinstance(kind, types.Array):
                return value
            array = context.make_array(kind)(context, builder, value)
            end = _lesser(builder, args[2], array.nitems)
            first = _lesser(builder, args[1], end)
            array.data = builder.gep(array.data, [first])
            array.nitems = builder.sub(end, first)
            array.shape = cgutils.pack_array(builder, [array.nitems])
            return array._getvalue()

        if context.enable_nrt:
            context.nrt.incref(builder, whole, args[0])
        if isinstance(whole, types.Array):
            return cut(whole, args[0])
        parts = map(cut, whole.types, cgutils.unpack_tuple(builder, args[0]))
        return context.make_tuple(builder, whole, list(parts))

    return whole(whole, types.intp, types.intp), generate


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", a, b), a, b)
