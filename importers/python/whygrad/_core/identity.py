"""A table keyed by objects that may be unhashable, and that must not be kept alive."""

from __future__ import annotations

import weakref
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class IdentityMap(Generic[T]):
    def __init__(self) -> None:
        self._rows: dict[int, tuple[weakref.ref[Any], T]] = {}

    def get(self, key: Any) -> T | None:
        row = self._rows.get(id(key))
        return row[1] if row is not None and row[0]() is key else None

    def set(self, key: Any, value: T) -> None:
        rows, number = self._rows, id(key)
        rows[number] = (weakref.ref(key, lambda _: rows.pop(number, None)), value)

    def pop(self, key: Any) -> T | None:
        row = self._rows.pop(id(key), None)
        return None if row is None else row[1]

    def items(self) -> list[tuple[Any, T]]:
        alive = [(reference(), value) for reference, value in self._rows.copy().values()]
        return [(key, value) for key, value in alive if key is not None]

    def clear(self) -> None:
        self._rows.clear()
