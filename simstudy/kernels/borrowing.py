"""Arrays whose references a kernel does not count. Counting them can cost a small job half its time."""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(_: Any, given: Any) -> Any:
    """An array, or a tuple of them, that is an argument from Python, and so outlives the kernel's call."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def uncounted(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                array.meminfo = array.meminfo.type(None)
                return array._getvalue()
            for place, own in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                value = builder.insert_value(
                    value, uncounted(own, builder.extract_value(value, place)), place
                )
            return value

        return uncounted(given, arguments[0])

    return given(given), generate
