"""Check a table of a scenario into a frozen value, or say in one sentence what is wrong with it."""

import difflib
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pydantic
from pydantic_core import ErrorDetails, PydanticCustomError, PydanticKnownError

from unspoken_runtime.errors import InputError

MAX_CHOICES_SHOWN = 20
MAX_TEXT_SHOWN = 60

_EXPECTED = {
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "int_parsing_size": "a smaller number",
    "float_type": "a number",
    "float_parsing": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "string_type": "text in quotes",
    "path_type": "a path in quotes",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
    "greater_than": "more than {gt:,.15g}",
    "greater_than_equal": "at least {ge:,.15g}",
    "less_than": "less than {lt:,.15g}",
    "less_than_equal": "at most {le:,.15g}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "literal_error": "{expected}",
}
"""What a value must be, for each of pydantic's error types."""


class Section(pydantic.BaseModel):
    """A table of a scenario. A validator refuses a value by raising ValueError with the cause."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        # Done here, because pydantic's own error does not say which keys the section has.
        if isinstance(data, Mapping) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    context = {"key": str(key), "hint": suggestion(str(key), known)}
                    raise PydanticCustomError("unknown_key", "unknown key", context)
        return data

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _refuse_conversions(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        # Pydantic's strict mode would also refuse 1e5 for a count, and a list for a tuple.
        checked = validate(given)
        _require_same_kind(given, checked)
        return checked


def check[S: pydantic.BaseModel](cls: type[S], data: Any, place: str) -> S:
    """Return `data` as a `cls`. `place` is its dotted key in the scenario, or "" at the top."""
    try:
        return cls.model_validate(data)
    except pydantic.ValidationError as failure:
        errors = [(_key(error, data, place), error) for error in failure.errors()]
    # Each member of a union reports its own error. The one that reached deepest was meant.
    key = max((key for key, _ in errors if key.startswith(errors[0][0])), key=len)
    cause = _cause([error for other, error in errors if other == key])
    raise InputError(f"{key}: {cause}" if key else cause)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return the end of a message about `word`: the nearest choice, or else all of them."""
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word[:200].casefold(), folded, n=1)
    if near:
        return f"; did you mean {shown(folded[near[0]])}?"
    listed = [shown(choice) for choice in list(folded.values())[:MAX_CHOICES_SHOWN]]
    if len(folded) > len(listed):
        listed.append(f"and {len(folded) - len(listed):,} more")
    return f"; the choices are {', '.join(listed)}" if listed else ""


def shown(value: Any) -> str:
    """Write a user's value for a message: short, on one line, and spelt as in TOML."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in value[:MAX_TEXT_SHOWN])
        return f'"{text}..."' if len(value) > MAX_TEXT_SHOWN else f'"{text}"'
    if isinstance(value, int) and value.bit_length() > 10_000:  # Python will not print it.
        return "a huge number"
    return "a table" if isinstance(value, Mapping) else reprlib.repr(value)


def _require_same_kind(given: Any, checked: Any) -> None:
    """Refuse text or a flag that was taken for a number, and anything else taken for a flag."""
    if checked is given:
        return
    if isinstance(checked, bool):
        if not isinstance(given, np.bool_):
            raise PydanticKnownError("bool_type")
    elif isinstance(checked, int | float):
        if isinstance(given, str | bytes | bool | np.bool_):
            raise ValueError(f"must be a number, not {shown(given)}")
    elif isinstance(checked, list | tuple):
        for pair in zip(given, checked, strict=False):
            _require_same_kind(*pair)
    elif isinstance(checked, dict):
        for pair in zip(given.values(), checked.values(), strict=False):
            _require_same_kind(*pair)


def _key(error: ErrorDetails, data: Any, place: str) -> str:
    """Follow an error through the data, skipping the names of union members on its way."""
    key = place
    for depth, part in enumerate(error["loc"], 1):
        if isinstance(data, Mapping) and part in data:
            key, data = f"{key}.{part}", data[part]
        elif isinstance(data, list | tuple) and isinstance(part, int) and part < len(data):
            key, data = f"{key} item {part + 1}", data[part]
        elif error["type"] == "missing" and depth == len(error["loc"]):
            key += f" item {part + 1}" if isinstance(part, int) else f".{part}"
    if error["type"] == "unknown_key":
        key += f".{shown(error['ctx']['key'])[1:-1]}"
    return key.removeprefix(".")


def _cause(errors: list[ErrorDetails]) -> str:
    """Put the errors of one key into words."""
    for error in errors:
        match error["type"]:
            case "missing":
                return "is required"
            case "unknown_key":
                return f"unknown key{error['ctx']['hint']}"
            case "value_error":
                return str(error["ctx"]["error"])
            case other if other not in _EXPECTED:
                return error["msg"][:1].lower() + error["msg"][1:]
    expected = dict.fromkeys(_EXPECTED[e["type"]].format_map(e.get("ctx", {})) for e in errors)
    wanted = " or ".join(expected).replace("'", '"')
    return f"must be {wanted}, not {shown(errors[0]['input'])}"
