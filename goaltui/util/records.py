"""Copies a record with changes, as `copy.replace` does from Python 3.13 on.

Records are msgspec structs, because defining a dataclass compiles code at every start. A dataclass
is used only for what a struct lacks, such as a base class or a field that is not compared.
"""

import dataclasses
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:  # mypy checks the fields for this function alone, also those of a struct
    from dataclasses import replace as replace
else:

    def replace(record, /, **changes):
        is_struct = isinstance(record, msgspec.Struct)
        return (msgspec.structs.replace if is_struct else dataclasses.replace)(record, **changes)
