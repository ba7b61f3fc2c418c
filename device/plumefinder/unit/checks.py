"""One finding of the doctor's."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    passed: bool
    finding: str
    remedy: str = ""
