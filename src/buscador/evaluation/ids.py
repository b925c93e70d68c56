"""Ids as TREC files write them. Columns are parted by white space, so white space in an id is percent-encoded.

A `%` gains a `25` only where it would otherwise be read as such a code, so most ids with a `%` stay as they are.
"""

import re

# Everything that Python's `str.split` parts columns on, since other tools read our files with it.
SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_CODES = {character: character.encode().hex("%").upper() for character in SPACES + "#"}
_CHARACTERS = {code: character for character, code in _CODES.items()}
_CODE = f"%((?:25)*)({'|'.join(_CHARACTERS)})"


def escape(name: str) -> str:
    if "%" in name:
        name = re.sub(_CODE, r"%25\1\2", name)
    return re.sub(f"[{SPACES}]", lambda found: "%" + _CODES[found[0]], name)


def escape_topic(name: str) -> str:
    """A topic opens its line, where `#` would start a comment."""
    return re.sub("^#", "%23", escape(name))


def unescape(name: str) -> str:
    if "%" not in name:
        return name
    return re.sub(_CODE, lambda found: "%" + found[0][3:] if found[1] else _CHARACTERS[found[2]], name)


def is_number(name: str) -> bool:
    return name.isascii() and name.isdigit()


def unpadded(name: str) -> str:
    """`007` as `7`. An id that is not a number stays as it is."""
    return (name.lstrip("0") or "0") if is_number(name) else name


def as_id(value: object) -> str:
    """An id that a program or a spreadsheet gave as a number: 7 and 7.0 are both `7`."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
