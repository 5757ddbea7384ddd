"""Explicit vector instructions for kernels: one source for AVX-512, AVX2 and NEON.

A vector is LANES numbers in a register, or a *panel* of several registers. Vectors of float32 take + - * /, and a
product followed by a sum becomes one multiply-add. Indices are flat, into any C-contiguous array, and unchecked.
"""

import mmap
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.cgutils import pack_array, unpack_tuple
from numba.extending import intrinsic, models, overload, register_model

from core.arrays import Floats
from core.compiled import inlined

_FEATURES = (binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16
CACHE_LINE = 16  # floats

# A panel's size travels as the length of a tuple, so that a kernel which takes one is compiled for that size.
Panel = tuple[int, ...]
ONE: Panel = (0,)

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_HUGE_PAGE = 2 << 20


def panel_for(dim: int, live_panels: int) -> tuple[Panel, int]:
    """The panel to cut rows into when `live_panels` must stay in registers, and the padded width of a row."""
    vectors = -(-dim // LANES)
    panels = -(-vectors // ((REGISTERS - 2) // live_panels))
    size = -(-vectors // panels)
    return ONE * size, panels * size * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros on huge pages where the system has them, so that random rows rarely miss the TLB."""
    size = 4 * prod(shape)
    memory = mmap.mmap(-1, size + _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    if size >= _HUGE_PAGE:
        with suppress(AttributeError, OSError):  # not Linux, or built without them
            memory.madvise(mmap.MADV_HUGEPAGE)
    pages = np.frombuffer(memory, np.uint8)
    start = -pages.ctypes.data % _HUGE_PAGE
    return pages[start : start + size].view(np.float32).reshape(shape)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, registers: int) -> None:
        self.dtype, self.registers = dtype, registers
        super().__init__(f"Vector({dtype}, {registers})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        # An array of registers: LLVM would break one long vector into scalars unless its length is a power of two.
        register = ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES)
        super().__init__(manager, vector, ir.ArrayType(register, vector.registers))


_REGISTER = Vector(types.float32, 1)


def _addresses(context: Any, builder: Any, signature: Any, args: Any, registers: int) -> list[Any]:
    """Of consecutive registers' worth of the array args[0], from element args[1] on."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    first = builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)])
    pointer = ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES).as_pointer()
    return [builder.gep(builder.bitcast(first, pointer), [_INT(register)]) for register in range(registers)]


def _pick(builder: Any, a: Any, b: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _llvm(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), args)


@intrinsic
def load(typing: Any, array: Any, index: Any, panel: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args, len(panel))
        return pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return Vector(array.dtype, len(panel))(array, index, panel), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses = _addresses(context, builder, signature, args, vector.registers)
        for register, address in zip(unpack_tuple(builder, args[2]), addresses, strict=True):
            builder.store(register, address, align=1)

    return types.void(array, index, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing the cache line of one element in, to be written. It never faults."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_addresses(context, builder, signature, args, 1)[0], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(1), _INT(3), _INT(1)])

    return types.void(array, index), emit


@intrinsic
def splat(typing: Any, value: Any, panel: Any) -> Any:
    """The value, as float32, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = context.cast(builder, args[0], value, types.float32)
        first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
        return pack_array(builder, [_pick(builder, first, first, [0] * LANES)] * len(panel))

    return Vector(types.float32, len(panel))(value, panel), emit


@intrinsic
def dot_lanes(typing: Any, a: Any, b: Any) -> Any:
    """One register whose lanes sum to the dot product of two panels."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (x, *xs), (y, *ys) = unpack_tuple(builder, args[0]), unpack_tuple(builder, args[1])
        lanes = builder.fmul(x, y)
        for x, y in zip(xs, ys, strict=True):
            lanes = _llvm(builder, "fmuladd", x, y, lanes)
        return pack_array(builder, [lanes])

    return _REGISTER(a, a), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of one register's lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.extract_value(args[0], 0)
        while half := lanes.type.count // 2:
            low, high = (_pick(builder, lanes, lanes, range(start, start + half)) for start in (0, half))
            lanes = builder.fadd(low, high)
        return builder.extract_element(lanes, _INT(0))

    return types.float32(_REGISTER), emit


@intrinsic
def totals(typing: Any, array: Any, index: Any) -> Any:
    """Lane i is the sum of row i of the LANES × LANES square at this index: LANES - 1 additions in all."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = [builder.load(address, align=1) for address in _addresses(context, builder, signature, args, LANES)]
        evens, odds = range(0, 2 * LANES, 2), range(1, 2 * LANES, 2)
        while len(rows) > 1:
            pairs = zip(rows[::2], rows[1::2], strict=True)
            rows = [builder.fadd(_pick(builder, a, b, evens), _pick(builder, a, b, odds)) for a, b in pairs]
        return pack_array(builder, rows)

    return _REGISTER(array, index), emit


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(unpack_tuple(builder, args[0]), unpack_tuple(builder, args[1]), strict=True)
        return pack_array(builder, [instruction(builder, a, b) for a, b in pairs])

    return intrinsic(lambda typing, a, b: (a(a, a), emit))


def _define(name: str, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for python_operator in getattr(operator, name), getattr(operator, f"i{name}"):
        overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(_name, _instruction)

maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def exp2(typing: Any, x: Any) -> Any:
    """2 ** x for one register with |x| < 126, with a relative error below 1e-5."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, ints = builder.extract_value(args[0], 0), ir.VectorType(_INT, LANES)
        whole = _llvm(builder, "floor", value)
        fraction = builder.fsub(value, whole)
        highest, *others = np.polyfit(np.linspace(0, 1, 64), 2 ** np.linspace(0, 1, 64), 4).tolist()
        power = _FLOATS([highest] * LANES)
        for coefficient in others:
            power = _llvm(builder, "fmuladd", power, fraction, _FLOATS([coefficient] * LANES))
        exponent = builder.shl(builder.fptosi(whole, ints), ints([23] * LANES))
        return pack_array(builder, [builder.bitcast(builder.add(builder.bitcast(power, ints), exponent), _FLOATS)])

    return _REGISTER(_REGISTER), emit


@inlined
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x)) for one register. It levels off past |x| = 20, which keeps denormals out of the weights."""
    bounded = minimum(maximum(x, splat(-20, ONE)), splat(20, ONE))
    return splat(1, ONE) / (splat(1, ONE) + exp2(bounded * splat(-1.4426950408889634, ONE)))


@inlined
def prefetch_row(matrix: Floats, row: int, width: int) -> None:
    for line in range(0, width, CACHE_LINE):
        prefetch(matrix, row * width + line)
