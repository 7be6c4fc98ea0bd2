"""A dataclass for code that runs on every model request.

Importing `dataclasses` or `typing` would add half again to a hook script's start. A `Record` is checked
like a keyword-only dataclass, and at run time is a plain namespace whose defaults are class attributes.
"""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, TypeVar, dataclass_transform

    Json = dict[str, Any]

    @dataclass_transform(kw_only_default=True)
    class Record:
        def __init__(self, **fields: object) -> None: ...

    AnyRecord = TypeVar("AnyRecord", bound=Record)

else:
    from types import SimpleNamespace as Record

    Json, AnyRecord = dict, Record

__all__ = ["TYPE_CHECKING", "AnyRecord", "Json", "Record", "changed"]


def changed(record: "AnyRecord", **changes: object) -> "AnyRecord":
    return type(record)(**vars(record) | changes)
