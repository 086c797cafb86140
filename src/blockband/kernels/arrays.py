"""Array aliases for annotations."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Record: TypeAlias = Any  # one element of a structured array, as a kernel sees it
Number: TypeAlias = Any  # a float64, int64 or uint64, fixed when a kernel is compiled
