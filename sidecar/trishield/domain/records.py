"""Frozen records. Those that a call makes dozens of are structs, which are made and copied ten times as fast."""

import dataclasses
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

if TYPE_CHECKING:
    # The type checker knows this one, and checks the names of the fields.
    from dataclasses import replace as replace  # noqa: TID251
else:

    def replace(record: Any, /, **changes: Any) -> Any:
        """For a struct or a dataclass, as `copy.replace` is from Python 3.13."""
        return (structs.replace if isinstance(record, Struct) else dataclasses.replace)(record, **changes)  # noqa: TID251
