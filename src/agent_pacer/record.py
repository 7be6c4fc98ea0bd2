"""A dataclass for code that runs on every model request.

Importing `dataclasses` or `typing` would add half again to a hook script's start. A `Record` is checked
like a keyword-only dataclass, and at run time is a plain namespace whose defaults are class attributes.
"""

lazy from typing import Any, dataclass_transform

TYPE_CHECKING = False

if TYPE_CHECKING:

    @dataclass_transform(kw_only_default=True)
    class Record:
        def __init__(self, **fields: object) -> None: ...

else:
    from types import SimpleNamespace as Record

__all__ = ["Json", "Record", "changed"]

type Json = dict[str, Any]


def changed[R: Record](record: R, **changes: object) -> R:
    return type(record)(**vars(record) | changes)
