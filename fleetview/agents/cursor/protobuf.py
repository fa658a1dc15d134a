"""Just enough of the Protocol Buffers wire format to pick byte strings out of a message with no schema."""

from collections.abc import Iterator

# The wire types.
_VARINT = 0
_BYTES = 2
_FIXED_SIZES = {1: 8, 5: 4}

_LONGEST_VARINT = 10


def byte_fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and value of each length-delimited field. Raises ValueError if the message is malformed."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            _, position = _varint(message, position)
            continue
        size = _FIXED_SIZES.get(wire_type)
        if wire_type == _BYTES:
            size, position = _varint(message, position)
        if size is None or size > len(message) - position:
            raise ValueError(f"field {number} is malformed")
        if wire_type == _BYTES:
            yield number, message[position : position + size]
        position += size


def _varint(message: bytes, position: int) -> tuple[int, int]:
    """The number at a position, and the position after it."""
    value = 0
    for index, byte in enumerate(message[position : position + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise ValueError("a number is cut short")
