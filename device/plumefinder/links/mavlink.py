"""MAVLink bytes to messages and back, with no port and no clock. Importing it needs the drone extra."""

from typing import Any

from pymavlink.dialects.v20 import ardupilotmega

mav: Any = ardupilotmega
Message = Any


class Codec:
    """Reads MAVLink 1 and 2, and writes 2. Call `say.NAME_send`, then `take_bytes`."""

    def __init__(self, system_id: int, component_id: int) -> None:
        self._said = bytearray()
        self.say = mav.MAVLink(self, system_id, component_id)
        self.say.robust_parsing = True

    def decode(self, data: bytes) -> list[Message]:
        """Noise and unknown messages, which no checksum vouches for, are left out."""
        return [message for message in self.say.parse_buffer(data) or () if message.get_msgId() >= 0]

    def write(self, frame: bytes) -> None:
        self._said += frame

    def take_bytes(self) -> bytes:
        said, self._said = bytes(self._said), bytearray()
        return said


def boot_ms(time_s: float) -> int:
    return round(1000 * time_s) % 2**32
