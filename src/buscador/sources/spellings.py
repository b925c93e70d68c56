"""Numbers, dates and booleans as people write them in Spanish and English.

`1.234` and `01/02/2024` can be read in two ways. A parser returns both readings, each None where it is impossible:
a number with a decimal point and with a decimal comma; a date with the day first and with the month first.
"""

import datetime
import math
import re
import unicodedata

Number = int | float
Period = tuple[int, int]
"""The first microsecond since 1970 and the one after the last."""

DAY = 86_400_000_000
_EPOCH = datetime.date(1970, 1, 1)
_ONE_DAY = datetime.timedelta(days=1)
BOOLEANS = {
    **dict.fromkeys(("true", "verdadero", "yes", "sí", "si"), True),
    **dict.fromkeys(("false", "falso", "no"), False),
}
MISSING = {
    "",
    "-",
    "--",
    "—",
    "?",
    "na",
    "n/a",
    "n/d",
    "s/d",
    "nan",
    "null",
    "none",
    "#n/a",
    "#n/d",
    "#div/0!",
    "#ref!",
}

_PLAIN_INTEGER = re.compile(r"-?[1-9][0-9]{0,17}|0")
_DECORATED = re.compile(r"(\(?)([-+]?)(?:[$€£] ?)?(-?)([0-9.,][0-9., 'eE+-]{0,40}?) ?[$€£%]?(-?)(\)?)")
_NUMBERS = [
    re.compile(
        rf"(0|[1-9][0-9]*|[1-9][0-9]{{0,2}}([{group} '])[0-9]{{3}}(?:\2[0-9]{{3}})*|(?=[{mark}]))"
        rf"(?:[{mark}]([0-9]+)((?:[eE][-+]?[0-9]+)?)|([eE][-+][0-9]+))?"
    )
    for mark, group in (".,", ",.")
]
_MONTHS = {
    spelling: number
    for names in (
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        "january february march april may june july august september october november december",
    )
    for number, name in enumerate(names.split(), 1)
    for spelling in (name, name[:3])
} | {"sept": 9, "set": 9, "setiembre": 9}
_TIME = re.compile(
    r"(?:t|,? )(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.? ?m\.?)?"
    r" ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d)?)?$"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:-(\d\d)|([-/.])(\d\d?)\3(\d\d?))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d)")
_WEEKDAY = r"(?:(?:lun|mar|mi[eé]|jue|vie|s[aá]b|dom|mon|tue|wed|thu|fri|sat|sun)[a-z]*, )?"
_MONTH = r"(?P<month>[a-z]+)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|o)?"
_NAMED = [
    re.compile(rf"{_WEEKDAY}{_DAY}(?: de | of |[-/ ]|\. ){_MONTH}(?: del? |[-/]|,? )(?P<year>\d{{4}}|\d\d)"),
    re.compile(rf"{_WEEKDAY}{_MONTH} (?:{_DAY},? |del? )?(?P<year>\d{{4}})"),
]


def folded(text: str) -> str:
    """Without the differences that don't change a value: case, width, kinds of space and of minus sign."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")).strip().lower()


def number_readings(text: str) -> tuple[Number | None, Number | None]:
    """A number with leading zeros, or a whole one past 64 bits, is a code and has no reading."""
    if _PLAIN_INTEGER.fullmatch(text):
        return int(text), int(text)
    match = _DECORATED.fullmatch(folded(text)) if len(text) < 60 else None
    if not match or bool(match[1]) != bool(match[6]) or len(match[1] + match[2] + match[3] + match[5]) > 1:
        return None, None
    sign = -1 if match[1] or "-" in (match[2], match[3], match[5]) else 1
    point, comma = (_number(pattern.fullmatch(match[4]), sign) for pattern in _NUMBERS)
    return point, comma


def _number(match: re.Match[str] | None, sign: int) -> Number | None:
    if not match or not (match[1] or match[3]):
        return None
    whole = match[1].replace(match[2], "") if match[2] else match[1]
    if not (match[3] or match[5]):
        return sign * int(whole) if int(whole) < 1 << 63 else None
    value = sign * float(f"{whole}.{match[3] or 0}{match[4] or match[5] or ''}")
    return value if math.isfinite(value) else None


def date_readings(text: str, years: bool = False) -> tuple[Period | None, Period | None]:
    """The period that a date names, in UTC if it has no offset. With `years`, `2024` is a date."""
    if not 4 <= len(text) < 60:
        return None, None
    text = folded(text)
    time = _TIME.search(text) if ":" in text else None
    text = text[: time.start()] if time else text
    if match := _YEAR_LAST.fullmatch(text):
        return _period(match[4], match[3], match[1], time), _period(match[4], match[1], match[3], time)
    period = None
    if match := _YEAR_FIRST.fullmatch(text):
        period = _period(match[1], match[2] or match[4], match[5], time)
    elif years and re.fullmatch(r"\d{4}", text):
        period = _period(text, None, None, time)
    elif (match := _NAMED[0].fullmatch(text) or _NAMED[1].fullmatch(text)) and match["month"] in _MONTHS:
        period = _period(match["year"], str(_MONTHS[match["month"]]), match["day"], time)
    return period, period


def _period(year: str, month: str | None, day: str | None, time: re.Match[str] | None) -> Period | None:
    # Two digits are read as spreadsheets read them.
    number = int(year) + (0 if len(year) == 4 else 2000 if int(year) < 30 else 1900)
    try:
        first = last = datetime.date(number, int(month or 1), int(day or 1))
    except ValueError:
        return None
    if not day:
        is_december = not month or first.month == 12
        last = first.replace(month=12, day=31) if is_december else first.replace(month=first.month + 1) - _ONE_DAY
    start, end = (first - _EPOCH).days * DAY, ((last - _EPOCH).days + 1) * DAY
    if not time:
        return start, end
    hours, minutes, seconds, fraction, half, sign, offset_hours, offset_minutes = time.groups("")
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    if not day or hour > 23 or int(minutes) > 59 or int(seconds or 0) > 60:
        return None
    offset = int(sign + "1") * (int(offset_hours or 0) * 60 + int(offset_minutes or 0))
    start += ((hour * 60 + int(minutes) - offset) * 60 + int(seconds or 0)) * 10**6 + int(fraction[:6].ljust(6, "0"))
    return start, start + (10 ** max(0, 6 - len(fraction)) if seconds else 60 * 10**6)


def counted_date(text: str) -> Period | None:
    """A date as one whole number: a spreadsheet's days, YYYYMMDD, or seconds or milliseconds since 1970."""
    if not (text.isascii() and text.isdigit()):
        return None
    if len(text) == 8:
        return _period(text[:4], text[4:6], text[6:], None)
    unit, zero = {5: (DAY, 25569), 9: (10**6, 0), 10: (10**6, 0), 12: (1000, 0), 13: (1000, 0)}.get(len(text), (0, 0))
    return ((int(text) - zero) * unit, (int(text) - zero + 1) * unit) if unit else None


def is_words(cell: str) -> bool:
    """Whether a cell is something other than a number, a date, a boolean or a mark for a missing value."""
    if len(cell) >= 60:
        return True
    key = folded(cell)
    return not (key in BOOLEANS or key in MISSING or number_readings(cell) != (None, None) or any(date_readings(cell)))
