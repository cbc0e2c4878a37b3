"""Damage to raw bytes, and to parsed data, which gets past a reader's check of the syntax."""

import copy
import json

NUMBERS = [0, 1, -1, 2, 127, 255, 256, 2**16, 2**21 - 3, 2**21, 2**31, 2**32 - 1, 2**32, 2**63]
NUMBERS += [2**64, 10**400, 0.5, -0.0, 1.0, 3e38, -3e38, 1e299, -1e299, float("inf"), float("nan")]
STRINGS = ["", " ", "a", "é", "\0", "\n", "\ud800", "▁", "Ġ", "##", "<0x41>", "..", "²", "a" * 300]
VALUES = [None, True, False, [], {}, [[]], [None], {"": None}, *NUMBERS, *STRINGS]


def times(random):
    """Most inputs get little damage, so that they still load."""
    return range(random.choice([1, 1, 1, 2, 2, 3, 6]))


def to_bytes(random, content):
    content = bytearray(content)
    for _ in times(random):
        at, other = (random.randrange(len(content) + 1) for _ in range(2))
        size = random.choice([1, 1, 2, 4, 8, 64])
        match random.randrange(7):
            case 0 | 1 if at < len(content):
                content[at] ^= 1 << random.randrange(8)
            case 2:
                content[at : at + size] = random.randbytes(size)
            case 3:
                content[at : at + size] = random.choice([b"", bytes(size), b"\xff" * size])
            case 4:
                content[at:at] = content[other : other + size]
            case 5:
                content[at : at + size] = content[other : other + size]
            case 6:
                del content[at:]
    return bytes(content)


def to_data(random, data, values=()):
    """A copy with some parts removed, repeated, swapped or replaced, perhaps from `values`."""
    data = copy.deepcopy(data)
    for _ in times(random):
        if data:
            _change(random, data, values)
    return data


def to_json(random, data, values=()):
    if random.randrange(8):
        return json.dumps(to_data(random, data, values)).encode()
    return to_bytes(random, json.dumps(data).encode())


def _change(random, data, values):
    (parent, key), (other, other_key) = _place(random, data), _place(random, data)
    old, borrowed = parent[key], copy.deepcopy(other[other_key])
    match random.randrange(8):
        case 0:
            del parent[key]
        case 1:
            parent[key] = borrowed
        case 2 if isinstance(parent, list):
            parent.insert(random.randrange(len(parent) + 1), copy.deepcopy(old))
        case 2:
            parent[_near(random, key)] = parent.pop(key)
        case 3:
            sibling = _key(random, parent)
            parent[key], parent[sibling] = parent[sibling], old
        case 4:
            parent[key] = copy.deepcopy(random.choice(VALUES))
        case 5 if values:
            parent[key] = copy.deepcopy(random.choice(values))
        case _:
            parent[key] = _near(random, old)


def _place(random, parent):
    """Walks down at random, so a lone setting is hit as often as a whole vocabulary."""
    key = _key(random, parent)
    goes_on = isinstance(parent[key], dict | list) and parent[key] and random.randrange(6)
    return _place(random, parent[key]) if goes_on else (parent, key)


def _key(random, parent):
    return random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))


def _near(random, value):
    """Another value of the same type."""
    match value:
        case bool():
            return not value
        case int() | float():
            return random.choice([value + 1, value - 1, -value, random.choice(NUMBERS)])
        case str():
            at, odd = random.randrange(len(value) + 1), random.choice(STRINGS)
            return random.choice([odd, value[:at], value[at:], value[:at] + odd + value[at:]])
        case bytes():
            return to_bytes(random, value)
        case list():
            return value[: random.randrange(len(value) + 1)]
    return copy.deepcopy(random.choice(VALUES))
