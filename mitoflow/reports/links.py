"""Addresses within the page, by which figures and tables lead to their evidence."""

from urllib.parse import quote, urlencode


def condition(name: str) -> str:
    """`name` is that of `wording.group_name`."""
    return _address(condition=name)


def well(name: str, plate: str, replicate: str) -> str:
    return _address(well=name, plate=plate, replicate=replicate)


def field(name: str) -> str:
    return _address(field=name)


def object(field: str, number: int | str) -> str:
    return _address(field=field, object=str(number))


def _address(**parts: str) -> str:
    return "#" + urlencode(parts, quote_via=quote, errors="replace")
