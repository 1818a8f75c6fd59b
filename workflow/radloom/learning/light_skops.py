"""skops imports all of scikit-learn. Here it goes without one adapter, which would load PyTorch."""

import sys

TORCH_ADAPTER = "sklearn.externals.array_api_compat.torch"

_hidden = sys.modules.setdefault(TORCH_ADAPTER, None) is None  # type: ignore[arg-type]
try:
    import skops.io as skops
finally:
    if _hidden:
        del sys.modules[TORCH_ADAPTER]

__all__ = ["skops"]
