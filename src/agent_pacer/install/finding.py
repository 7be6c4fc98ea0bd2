"""One line of the doctor's."""

from dataclasses import dataclass

OK, NOTE, FAULT = "ok", "note", "FAULT"


@dataclass
class Finding:
    level: str
    text: str
    cure: str = ""
