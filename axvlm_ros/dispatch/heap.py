"""Giving freed memory back to the system."""

import ctypes


def trim_heap() -> None:
    """glibc keeps the pages that were freed. Other C libraries have no such call."""
    if trim := getattr(ctypes.CDLL(None), 'malloc_trim', None):
        trim(0)
