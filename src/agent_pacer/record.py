"""A dataclass for code that runs on every model request.

Importing `dataclasses` or `typing` would add half again to a hook script's start. A `Record` is checked
like a keyword-only dataclass, and at run time is a plain namespace whose defaults are class attributes.
"""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, dataclass_transform

    Json = dict[str, Any]

    @dataclass_transform(kw_only_default=True)
    class Record:
        def __init__(self, **fields: object) -> None: ...

else:
    from types import SimpleNamespace as Record

    Json = dict

__all__ = ["TYPE_CHECKING", "Json", "Record"]
