"""Lowerings to the templates for attention, sorting and scans."""

from collections.abc import Callable, Mapping
from typing import Any

TEMPLATE_LOWERINGS: Mapping[Any, Callable[..., Any]] = {}
