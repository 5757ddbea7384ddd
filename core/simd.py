"""Explicit vector instructions for kernels: one source for AVX-512, AVX2 and NEON.

A vector is LANES numbers in a register, or a *panel* of several registers. Vectors of float32 take + - * /, and a
product followed by a sum becomes one multiply-add. Indices are flat, into any C-contiguous array, and unchecked.
"""

import mmap
import operator
from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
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
    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype, self.size = dtype, size
        super().__init__(f"Vector({dtype}, {size})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.size))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of element args[1] of the array args[0]."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)])


def _pick(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _registers(builder: Any, panel: Any) -> list[Any]:
    return [_pick(builder, panel, panel, range(start, start + LANES)) for start in range(0, panel.type.count, LANES)]


def _llvm(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(args[0].type, [arg.type for arg in args])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{args[0].type.count}f32"), args
    )


@intrinsic
def load(typing: Any, array: Any, index: Any, panel: Any) -> Any:
    vector = Vector(array.dtype, len(panel) * LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(_address(context, builder, signature, args), pointer), align=1)

    return vector(array, index, panel), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.void(array, index, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start bringing the cache line of one element in, to be written. It never faults."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(1), _INT(3), _INT(1)])

    return types.void(array, index), emit


@intrinsic
def splat(typing: Any, value: Any, panel: Any) -> Any:
    """The value, as float32, in every lane."""
    vector = Vector(types.float32, len(panel) * LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = context.cast(builder, args[0], value, types.float32)
        first = builder.insert_element(ir.Constant(context.get_value_type(vector), ir.Undefined), scalar, _INT(0))
        return _pick(builder, first, first, [0] * vector.size)

    return vector(value, panel), emit


@intrinsic
def dot_lanes(typing: Any, a: Any, b: Any) -> Any:
    """One register whose lanes sum to the dot product of two panels."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (x, *xs), (y, *ys) = _registers(builder, args[0]), _registers(builder, args[1])
        lanes = builder.fmul(x, y)
        for x, y in zip(xs, ys, strict=True):
            lanes = _llvm(builder, "fmuladd", x, y, lanes)
        return lanes

    return Vector(types.float32, LANES)(a, b), emit


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of one register's lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = args[0]
        while half := lanes.type.count // 2:
            lanes = builder.fadd(
                _pick(builder, lanes, lanes, range(half)), _pick(builder, lanes, lanes, range(half, 2 * half))
            )
        return builder.extract_element(lanes, _INT(0))

    return types.float32(vector), emit


@intrinsic
def totals(typing: Any, array: Any, index: Any) -> Any:
    """Lane i is the sum of row i of the LANES × LANES square at this index: LANES - 1 additions in all."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        square = builder.bitcast(
            _address(context, builder, signature, args), ir.VectorType(ir.FloatType(), LANES).as_pointer()
        )
        rows = [builder.load(builder.gep(square, [_INT(row)]), align=1) for row in range(LANES)]
        while len(rows) > 1:
            evens, odds = range(0, 2 * LANES, 2), range(1, 2 * LANES, 2)
            pairs = zip(rows[::2], rows[1::2], strict=True)
            rows = [builder.fadd(_pick(builder, a, b, evens), _pick(builder, a, b, odds)) for a, b in pairs]
        return rows[0]

    return Vector(types.float32, LANES)(array, index), emit


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: instruction(builder, *args)

    return apply


def _define(python_operator: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)

maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def exp2(typing: Any, x: Any) -> Any:
    """2 ** x for |x| < 126, with a relative error below 1e-5."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, ints = args[0].type, ir.VectorType(_INT, x.size)
        whole = _llvm(builder, "floor", args[0])
        fraction = builder.fsub(args[0], whole)
        highest, *others = np.polyfit(np.linspace(0, 1, 64), 2 ** np.linspace(0, 1, 64), 4).tolist()
        power = floats([highest] * x.size)
        for coefficient in others:
            power = _llvm(builder, "fmuladd", power, fraction, floats([coefficient] * x.size))
        exponent = builder.shl(builder.fptosi(whole, ints), ints([23] * x.size))
        return builder.bitcast(builder.add(builder.bitcast(power, ints), exponent), floats)

    return x(x), emit


@inlined
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x)) for one register. It levels off past |x| = 20, which keeps denormals out of the weights."""
    bounded = minimum(maximum(x, splat(-20, ONE)), splat(20, ONE))
    return splat(1, ONE) / (splat(1, ONE) + exp2(bounded * splat(-1.4426950408889634, ONE)))


@inlined
def prefetch_row(matrix: Floats, row: int, panel: Panel) -> None:
    width = matrix.shape[1]
    for start in range(row * width, (row + 1) * width, len(panel) * LANES):
        for line in range(0, len(panel) * LANES, CACHE_LINE):
            prefetch(matrix, start + line)
