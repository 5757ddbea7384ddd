"""Explicit vector instructions for kernels: one source for AVX-512, AVX2 and NEON.

A vector is LANES numbers in a register, or a *panel* of several registers. Vectors of float32 take + - * /, and a
product followed by a sum becomes one multiply-add. Indices are flat, into any C-contiguous array, and unchecked.
"""

import mmap
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import cycle
from math import prod
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.cgutils import pack_array, unpack_tuple
from numba.extending import models, overload, register_model

from core.arrays import Floats
from core.compiled import inlined, intrinsic

_FEATURES = (binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16
CACHE_LINE = 16  # floats

# A panel's size travels as the length of a tuple, so that a kernel which takes one is compiled for that size.
VectorShape = tuple[int, ...]
ONE_REGISTER: VectorShape = (0,)

_INT = ir.IntType(32)
_INTS, _FLOATS = ir.VectorType(_INT, LANES), ir.VectorType(ir.FloatType(), LANES)
_SQUARE = ONE_REGISTER * LANES
_HUGE_PAGE = 2 << 20


def panel_for(dim: int, live_panels: int) -> tuple[VectorShape, int]:
    """The panel to cut rows into when `live_panels` must stay in registers, and the padded width of a row."""
    vectors = -(-dim // LANES)
    panels = -(-vectors // ((REGISTERS - 2) // live_panels))
    size = -(-vectors // panels)
    return ONE_REGISTER * size, panels * size * LANES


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


def _broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
    return _pick(builder, first, first, [0] * LANES)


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


def _row_addresses(context: Any, builder: Any, signature: Any, args: Any, count: int) -> list[Any]:
    """Of one register's worth of the array args[0] at element args[1] + starts[args[3] + r], for `starts` args[2]."""
    column = builder.bitcast(_addresses(context, builder, signature, args, 1)[0], ir.FloatType().as_pointer())
    starts = builder.gep(context.make_array(signature.args[2])(context, builder, args[2]).data, [args[3]])
    rows = [builder.gep(column, [builder.load(builder.gep(starts, [_INT(r)]))]) for r in range(count)]
    return [builder.bitcast(row, _FLOATS.as_pointer()) for row in rows]


@intrinsic
def load_rows(typing: Any, matrix: Any, column: Any, starts: Any, first: Any, panel: Any) -> Any:
    """A panel that runs down a matrix: register r is from this column of the row at element starts[first + r]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _row_addresses(context, builder, signature, args, len(panel))
        return pack_array(builder, [builder.load(address, align=1) for address in addresses])

    return Vector(types.float32, len(panel))(matrix, column, starts, types.intp, panel), emit


@intrinsic
def store_rows(typing: Any, matrix: Any, column: Any, starts: Any, first: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses = _row_addresses(context, builder, signature, args, vector.registers)
        for register, address in zip(unpack_tuple(builder, args[4]), addresses, strict=True):
            builder.store(register, address, align=1)

    return types.void(matrix, column, starts, types.intp, vector), emit


@intrinsic
def add_to_rows(typing: Any, matrix: Any, column: Any, starts: Any, first: Any, vector: Any) -> Any:
    """Add a panel where `load_rows` would read it. A row that stands twice gets both registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses = _row_addresses(context, builder, signature, args, vector.registers)
        for register, address in zip(unpack_tuple(builder, args[4]), addresses, strict=True):
            builder.store(builder.fadd(builder.load(address, align=1), register), address, align=1)

    return types.void(matrix, column, starts, types.intp, vector), emit


@intrinsic
def splat_each(typing: Any, array: Any, index: Any, panel: Any) -> Any:
    """Register r has array[index + r * LANES] in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, signature, args, len(panel))
        scalars = [builder.load(builder.bitcast(address, ir.FloatType().as_pointer())) for address in addresses]
        return pack_array(builder, [_broadcast(builder, scalar) for scalar in scalars])

    return Vector(types.float32, len(panel))(array, index, panel), emit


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
        return pack_array(builder, [_broadcast(builder, scalar)] * len(panel))

    return Vector(types.float32, len(panel))(value, panel), emit


@intrinsic
def add_products(typing: Any, start: Any, a: Any, b: Any) -> Any:
    """start + a[0] * b[0] + a[1] * b[1] + …, over the registers of two panels."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.extract_value(args[0], 0)
        for x, y in zip(unpack_tuple(builder, args[1]), unpack_tuple(builder, args[2]), strict=True):
            lanes = _llvm(builder, "fmuladd", x, y, lanes)
        return pack_array(builder, [lanes])

    return _REGISTER(_REGISTER, a, a), emit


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
def fold(typing: Any, vector: Any) -> Any:
    """Add neighbouring lanes until 2 ** n registers fit in one. Their sums stay apart, and in order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        registers, evens, odds = unpack_tuple(builder, args[0]), range(0, 2 * LANES, 2), range(1, 2 * LANES, 2)
        while len(registers) > 1:
            pairs = zip(registers[::2], registers[1::2], strict=True)
            registers = [builder.fadd(_pick(builder, a, b, evens), _pick(builder, a, b, odds)) for a, b in pairs]
        return pack_array(builder, registers)

    return _REGISTER(vector), emit


@intrinsic
def join(typing: Any, a: Any, b: Any) -> Any:
    """One panel with the registers of both."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return pack_array(builder, [*unpack_tuple(builder, args[0]), *unpack_tuple(builder, args[1])])

    return Vector(a.dtype, a.registers + b.registers)(a, b), emit


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """A binary operation. As in NumPy, a second operand of one register goes with each register of the first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(unpack_tuple(builder, args[0]), cycle(unpack_tuple(builder, args[1])))
        return pack_array(builder, [instruction(builder, a, b) for a, b in pairs])

    return intrinsic(lambda typing, a, b: (a(a, b), emit) if b in (a, _REGISTER) else None)


def _define(name: str, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for python_operator in getattr(operator, name), getattr(operator, f"i{name}"):
        overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(_name, _instruction)

maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


sign_of = _lanewise(lambda builder, a, b: _llvm(builder, "copysign", a, b))  # a's size with b's sign


def _polynomial(builder: Any, x: Any, function: Callable[[Any], Any], degree: int) -> Any:
    """The least-squares fit of a function on (0, 1], at x."""
    points = np.linspace(0.01, 1, 100)
    highest, *others = np.polyfit(points, function(points), degree).tolist()
    value = _FLOATS([highest] * LANES)
    for coefficient in others:
        value = _llvm(builder, "fmuladd", value, x, _FLOATS([coefficient] * LANES))
    return value


@intrinsic
def exp2(typing: Any, x: Any) -> Any:
    """2 ** x for one register with |x| < 126, with a relative error of about 1e-5."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        whole = _llvm(builder, "floor", value)
        power = _polynomial(builder, builder.fsub(value, whole), np.exp2, 4)
        exponent = builder.shl(builder.fptosi(whole, _INTS), _INTS([23] * LANES))
        return pack_array(builder, [builder.bitcast(builder.add(builder.bitcast(power, _INTS), exponent), _FLOATS)])

    return _REGISTER(_REGISTER), emit


@intrinsic
def log2(typing: Any, x: Any) -> Any:
    """For one register of positive numbers, with an error of about 1e-4, and exact at 1."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.sub(builder.bitcast(builder.extract_value(args[0], 0), _INTS), _INTS([127 << 23] * LANES))
        exponent = builder.sitofp(builder.ashr(bits, _INTS([23] * LANES)), _FLOATS)
        mantissa = builder.sitofp(builder.and_(bits, _INTS([(1 << 23) - 1] * LANES)), _FLOATS)
        fraction = builder.fmul(mantissa, _FLOATS([2.0**-23] * LANES))
        slope = _polynomial(builder, fraction, lambda f: np.log2(1 + f) / f, 4)
        return pack_array(builder, [_llvm(builder, "fmuladd", slope, fraction, exponent)])

    return _REGISTER(_REGISTER), emit


@inlined
def dot_lanes(a: Any, b: Any) -> Any:
    """One register whose lanes sum to the dot product of two panels."""
    return add_products(splat(0, ONE_REGISTER), a, b)


@inlined
def totals(array: Floats, index: int) -> Any:
    """Lane i is the sum of row i of the LANES × LANES square at this index."""
    return fold(load(array, index, _SQUARE))


@inlined
def prefetch_row(matrix: Floats, row: int, width: int) -> None:
    for line in range(0, width, CACHE_LINE):
        prefetch(matrix, row * width + line)
