"""float32 functions that LLVM can vectorise. numba's own call the C library, one value at a time."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from plumefinder.physics.compiled import formula

# A bare literal is float64 and would widen the whole expression, so kernels wrap each in f32().
if TYPE_CHECKING:
    f32, i32 = float, int
else:
    f32, i32 = np.float32, np.int32


def _reinterpret(source: Any, target: Any) -> Any:
    def typed(_context: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(typed)


_bits_of = _reinterpret(types.float32, types.int32)
_float_from = _reinterpret(types.int32, types.float32)


@formula
def larger(a: float, b: float) -> float:
    return a if a > b else b


@formula
def smaller(a: float, b: float) -> float:
    return a if a < b else b


@formula
def exp(x: float) -> float:
    """Within 2e-5 of exp(x) for |x| < 40. It saturates there: denormal products would be very slow."""
    octaves = smaller(larger(x, f32(-40.0)), f32(40.0)) * f32(1.44269504)
    whole = np.floor(octaves + f32(0.5))
    part = octaves - whole
    power = f32(1.0) + part * (
        f32(0.69312194) + part * (f32(0.24023719) + part * (f32(0.05591731) + part * f32(0.00960046)))
    )
    return f32(power * _float_from(i32((i32(whole) + i32(127)) << i32(23))))


@formula
def log(x: float) -> float:
    """Within 5e-5 of log(x) for normal, positive x."""
    bits = _bits_of(x)
    octaves = i32(i32(bits - i32(0x3F3504F3)) >> i32(23))  # Leaves a mantissa between √½ and √2.
    rest = _float_from(i32(bits - i32(octaves << i32(23)))) - f32(1.0)
    series = f32(0.99987955) + rest * (
        f32(-0.49934245) + rest * (f32(0.33841729) + rest * (f32(-0.27206132) + rest * f32(0.16802877)))
    )
    return f32(rest * series + f32(octaves) * f32(0.69314718))


@formula
def sqrt(x: float) -> float:
    return f32(np.sqrt(x))
