"""Look inside a pickle."""

import pickle
import pickletools
from typing import Any


def imports_needed(item: Any) -> list[str]:
    """The dotted names that a process must import to unpickle this."""
    stream = pickle.dumps(item, protocol=2, fix_imports=False)  # 2 spells names out
    return [
        str(name).replace(" ", ".")
        for opcode, name, _ in pickletools.genops(stream)
        if opcode.name == "GLOBAL"
    ]
