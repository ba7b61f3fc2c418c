"""The decorators that compile every kernel the same way."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from numba import njit
from numba.core import event
from numba.extending import overload

from plumefinder.physics.source_digest import compute_source_digest

# Enough to vectorise a sum. Full fastmath would also assume that NaN and infinity never occur.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_FUNCTIONS: set[Callable[..., Any]] = set()


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow."""

    _is_given = False

    def on_start(self, started: Any) -> None:
        if not self._is_given and started.data["dispatcher"].py_func in _KERNEL_FUNCTIONS:
            self._is_given = True
            logging.getLogger(__name__).warning("Compiling for this processor. Only a first run has to wait for it.")

    def on_end(self, ended: Any) -> None:
        """numba requires it."""


event.register("numba:compile", _Notice())


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiled on first use and cached on disk; releases the GIL.

    Assigning one array to a part of another adds seconds of compiling, for its error message. Write the loop.
    """
    # numba watches only the kernel's own file, but names the cache after the function:
    # with the digest in the name, editing a callee or a constant in another file recompiles it.
    function.__qualname__ += f"_{compute_source_digest(function.__module__)}"
    _KERNEL_FUNCTIONS.add(function)
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))


def formula[Function: Callable[..., Any]](function: Function) -> Function:
    """Inlined into the kernels that call it, so that their loops still vectorise."""
    compiled = njit(**_OPTIONS)(function)

    @wraps(function)
    def called(*arguments: Any) -> Any:
        return compiled(*arguments)

    # Kernels get an overload: numba would compile `compiled` anew for each constant that is passed to it.
    overload(called, jit_options={"forceinline": True, **_OPTIONS}, strict=False)(lambda *_: function)
    return cast(Function, called)
