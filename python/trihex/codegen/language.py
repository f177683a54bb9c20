"""What the templates need of TTIR that Triton's language does not offer."""

from typing import Any

import triton.language as tl


@tl.core.builtin
def widened_dot(a: Any, b: Any, _semantic: Any = None) -> Any:
    """Of i16 matrices, in i32. `tl.dot` takes only signed bytes, so a byte's sign and its zero point
    show in how it is widened."""
    sums = _semantic.full([a.shape[0].value, b.shape[1].value], 0, tl.int32)
    ieee = _semantic._str_to_dot_input_precision("ieee")
    return tl.tensor(
        _semantic.builder.create_dot(a.handle, b.handle, sums.handle, ieee, 0), sums.type
    )
