"""How a model's Python functions become machine code."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable
from platformdirs import user_cache_dir

# fastmath lets sums be reordered, hence vectorised; NaN and infinity still propagate.
# Without the runtime (_nrt) a kernel cannot allocate, and passing an array costs nothing.
OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "error_model": "numpy",
    "_nrt": False,
}
CONFIG: Any = numba.config  # its settings appear at run time

kernel = register_jitable(forceinline=True, **OPTIONS)
"""Marks a function as part of a compiled loop. Called from Python, it stays Python."""


@cache
def _sources() -> list[str]:
    """Every file whose code or constants a compiled loop may contain."""
    package = Path(__file__).parents[1]
    parts = "compiled/*.py", "training/*.py", "classic/*.py", "deep/table.py"
    paths = sorted(path for part in parts for path in package.glob(part))
    return [path.read_text("utf-8") for path in paths]


def compile_loop(loop: Callable, *kernels: Callable) -> Callable:
    """Compile a loop over rows, keeping the machine code on disk for the next process.

    Numba's own cache misses edits to the kernels that a loop calls. So the cache folder
    is named after their source, and an edited formula takes effect at once.
    """
    compiled = numba.njit(nogil=True, **OPTIONS)(loop)
    if not all(function.__module__.startswith("ctr_teach.") for function in kernels):
        return compiled  # a reader's own model may depend on anything
    digest = hashlib.sha256(repr((_sources(), CONFIG.BOUNDSCHECK)).encode()).hexdigest()
    default = CONFIG.CACHE_DIR
    CONFIG.CACHE_DIR = os.path.join(default or user_cache_dir("ctr-teach"), digest[:16])
    with suppress(RuntimeError, AttributeError):  # no writable folder, or JIT is disabled
        compiled.enable_caching()
    CONFIG.CACHE_DIR = default
    return compiled


def prefetch(array: Any, i: int) -> None:
    """Ask the processor to start loading the i-th number of `array`. Only a hint."""


@intrinsic
def _llvm_prefetch(context: Any, array: Any, i: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return numba.void(array, numba.intp), emit


@overload(prefetch, jit_options={"forceinline": True, **OPTIONS})  # type: ignore[typeddict-item]
def _compiled_prefetch(array: Any, i: int) -> Callable:
    def hint(array: Any, i: int) -> None:
        _llvm_prefetch(array, i)  # type: ignore[call-arg]

    return hint
