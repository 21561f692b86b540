"""Compile a NumPy formula on short vectors into instructions that take 16 numbers at once.

Left to itself, the compiler prepares each loop for a long vector, and on an embedding the
preparation costs more than the arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from ctr_teach.compiled.compiler import OPTIONS

WIDTH = 16  # float32 numbers in a cache line
FLOAT, INDEX, FLAGS = ir.FloatType(), ir.IntType(32), sorted(OPTIONS["fastmath"])


@dataclass
class Lanes:
    """Stands in for a few neighbouring numbers. Arithmetic on it writes instructions."""

    builder: Any
    value: Any
    address: Any = None

    @classmethod
    def repeat(cls, builder: Any, number: Any, width: int) -> Self:
        blank = ir.VectorType(FLOAT, width)(None)
        first = builder.insert_element(blank, number, INDEX(0))
        always_0 = ir.VectorType(INDEX, width)(None)
        return cls(builder, builder.shuffle_vector(first, blank, always_0))

    def __add__(self, other: Lanes) -> Lanes:
        return Lanes(self.builder, self.builder.fadd(self.value, other.value, flags=FLAGS))

    def __sub__(self, other: Lanes) -> Lanes:
        return Lanes(self.builder, self.builder.fsub(self.value, other.value, flags=FLAGS))

    def __mul__(self, other: Lanes) -> Lanes:
        return Lanes(self.builder, self.builder.fmul(self.value, other.value, flags=FLAGS))

    def __setitem__(self, everything: slice, other: Lanes) -> None:
        self.value = other.value
        self.builder.store(self.value, self.address, align=4)

    def __iadd__(self, other: Lanes) -> Self:
        self[:] = self + other
        return self

    def __isub__(self, other: Lanes) -> Self:
        self[:] = self - other
        return self

    def sum(self) -> Any:
        """What a formula may return. It is padded with zeros, and added up at the end."""
        width = self.value.type.count
        padded = ir.VectorType(INDEX, WIDTH)([min(t, width) for t in range(WIDTH)])
        return self.builder.shuffle_vector(self.value, self.value.type(None), padded)


def _in_blocks(builder: Any, size: Any, block: Callable[[Any, int], None]) -> None:
    """Cover `size` numbers with `block(first, width)`: sixteens, then 8, 4, 2 and 1."""
    n = size.type
    with builder.if_else(builder.icmp_signed("==", size, n(WIDTH))) as (one_line, other):
        with one_line:  # the usual embedding needs no loop at all
            block(n(0), WIDTH)
        with other:
            with cgutils.for_range(builder, builder.udiv(size, n(WIDTH))) as loop:
                block(builder.mul(loop.index, n(WIDTH)), WIDTH)
            for width in (8, 4, 2, 1):
                left = cgutils.is_not_null(builder, builder.and_(size, n(width)))
                with builder.if_then(left):
                    block(builder.and_(size, n(-2 * width)), width)


def _check(context: Any, builder: Any, kind: Any, array: Any, size: Any) -> None:
    """Raise unless the array holds `size` numbers in one unbroken run of memory."""
    bad, run = builder.icmp_signed("!=", array.nitems, size), size.type(4)
    axes = (cgutils.unpack_tuple(builder, part) for part in (array.shape, array.strides))
    for length, stride in [] if kind.layout == "C" else [*zip(*axes)][::-1]:
        gap = builder.icmp_signed("!=", stride, run)
        stepped = builder.icmp_signed(">", length, size.type(1))
        bad, run = builder.or_(bad, builder.and_(gap, stepped)), builder.mul(run, length)
    with cgutils.if_unlikely(builder, bad):
        message = "Vectors must be contiguous and equally long."
        context.call_conv.return_user_exc(builder, ValueError, (message,))


def _emit(formula: Callable, context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Run the formula on `Lanes`, once for each kind of block."""
    arguments = [
        context.make_array(kind)(context, builder, value)
        if isinstance(kind, numba.types.Array)
        else context.cast(builder, value, kind, numba.float32)
        for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values), strict=True)
    ]
    arrays = [pair for pair in zip(kinds, arguments) if not isinstance(pair[1], ir.Value)]
    size = arrays[0][1].nitems
    for kind, array in arrays:
        _check(context, builder, kind, array, size)
    sums = cgutils.alloca_once_value(builder, ir.VectorType(FLOAT, WIDTH)(None))

    def lanes(argument: Any, first: Any, width: int) -> Lanes:
        if isinstance(argument, ir.Value):
            return Lanes.repeat(builder, argument, width)
        kind = ir.VectorType(FLOAT, width).as_pointer()
        address = builder.bitcast(builder.gep(argument.data, [first]), kind)
        return Lanes(builder, builder.load(address, align=4), address)

    def block(first: Any, width: int) -> None:
        terms = formula(*(lanes(argument, first, width) for argument in arguments))
        if terms is not None:
            builder.store(builder.fadd(builder.load(sums), terms, flags=FLAGS), sums)

    _in_blocks(builder, size, block)
    kind = ir.FunctionType(FLOAT, [FLOAT, sums.allocated_type])
    name = f"llvm.vector.reduce.fadd.v{WIDTH}f32"
    add_up = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(add_up, [FLOAT(0), builder.load(sums)], fastmath=FLAGS)


def lanewise[Formula: Callable](formula: Formula) -> Formula:
    """Let kernels call a formula of +, − and × on numbers and equally long vectors.

    It may write to its vectors, and return a `.sum()`. From Python, it stays NumPy.
    """

    @intrinsic
    def run(context: Any, kinds: Any) -> Any:
        for kind in kinds:
            if isinstance(kind, numba.types.Array) and kind.dtype != numba.float32:
                raise numba.TypingError(f"{formula.__name__} needs float32 arrays.")

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _emit(formula, context, builder, kinds, values[0])

        return numba.float32(kinds), emit

    @overload(formula, jit_options={"forceinline": True, **OPTIONS}, strict=False)  # type: ignore[typeddict-item]
    def compiled(*kinds: Any) -> Callable:
        return lambda *arguments: run(arguments)  # type: ignore[call-arg]

    return formula
