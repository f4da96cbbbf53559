"""Dataclasses as schemas, and to and from JSON. A field `ready_pods` is `readyPods` in JSON."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from ._values import Invalid, Kind, Object

_SCALARS: dict[Any, str] = {str: "string", int: "integer", float: "number", bool: "boolean"}


def _key(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def _is_optional(hint: Any) -> bool:
    return get_origin(hint) is Union and type(None) in get_args(hint)


def _bare(hint: Any) -> Any:
    """The type behind aliases and `| None`."""
    if hasattr(hint, "__value__"):
        return _bare(hint.__value__)
    if _is_optional(hint) and len(get_args(hint)) == 2:
        return _bare(next(case for case in get_args(hint) if case is not type(None)))
    return hint


def _fields(cls: Any) -> Iterator[tuple[str, Any, bool]]:
    """Each field's name and type, and whether it has a default."""
    hints = get_type_hints(cls)
    for field in dataclasses.fields(cls):
        lacks = field.default is field.default_factory is dataclasses.MISSING
        yield field.name, hints[field.name], not lacks


def schema(hint: Any, *, closed: bool = False) -> Object:
    """A type's schema. With `closed` it refuses unknown fields, which that of a CRD cannot."""
    hint = _bare(hint)
    origin, args = get_origin(hint), get_args(hint)
    if hint is Any:
        return {"x-kubernetes-preserve-unknown-fields": True}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if origin is Literal:
        return {"type": _SCALARS[type(args[0])], "enum": list(args)}
    if origin is list:
        return {"type": "array", "items": schema(args[0], closed=closed)}
    if origin is dict and args == (str, Any):
        return {"type": "object", **schema(Any)}
    if origin is dict and args[0] is str:
        return {"type": "object", "additionalProperties": schema(args[1], closed=closed)}
    if not dataclasses.is_dataclass(hint):
        raise TypeError(
            f"{hint} has no schema; use a dataclass, str, int, float, bool, Literal, list[T], "
            "dict[str, T], T | None or Any"
        )
    result: Object = {"type": "object", "properties": {}}
    for name, inner, has_default in _fields(hint):
        result["properties"][_key(name)] = schema(inner, closed=closed)
        if not has_default and not _is_optional(inner):
            result.setdefault("required", []).append(_key(name))
    if closed:
        result["additionalProperties"] = False
    return result


def crd(kind: Kind, spec: type, status: type | None = None) -> Object:
    """The CustomResourceDefinition of a kind whose spec and status are these dataclasses."""
    group, _, version = kind.api_version.rpartition("/")
    root: Object = {"type": "object", "properties": {"spec": schema(spec)}}
    if "required" in root["properties"]["spec"]:
        root["required"] = ["spec"]
    served: Object = {"name": version, "served": True, "storage": True}
    if status is not None:
        root["properties"]["status"] = schema(status)
        # A status may be written a part at a time.
        root["properties"]["status"].pop("required", None)
        served["subresources"] = {"status": {}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": kind.kind, "plural": kind.plural, "singular": kind.kind.lower()},
            "scope": "Cluster" if kind.cluster_scoped else "Namespaced",
            "versions": [{**served, "schema": {"openAPIV3Schema": root}}],
        },
    }


def parse[T](cls: type[T], parent: Object, field: str = "spec") -> T:
    """Reads a top-level field as a dataclass. One that is missing reads as `{}`.

    Raises `Invalid`, with the path of the value that does not fit.
    """
    value = parent.get(field)
    return cast(T, read(cls, {} if value is None else value, field))


def read(hint: Any, value: Any, path: str) -> Any:
    """Reads a JSON value as a type. `path` names the value in the `Invalid` that is raised."""
    if hint is Any or (value is None and _is_optional(hint)):
        return value
    if value is None:
        raise Invalid(f"{path}: is required")
    hint = _bare(hint)
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        if value not in args:
            raise Invalid(f"{path}: must be one of {', '.join(map(str, args))}")
        return value
    if type(value) is hint or (hint is float and type(value) is int):
        return value
    if origin is list and isinstance(value, list):
        return [read(args[0], item, f"{path}[{index}]") for index, item in enumerate(value)]
    if origin is dict and isinstance(value, dict):
        return {key: read(args[1], item, f"{path}.{key}") for key, item in value.items()}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint) and isinstance(value, dict):
        given = {
            name: read(inner, value.get(_key(name)), f"{path}.{_key(name)}")
            for name, inner, has_default in _fields(hint)
            if not has_default or value.get(_key(name)) is not None
        }
        return hint(**given)
    raise Invalid(f"{path}: must be of type {schema(hint)['type']}")


def _plain(value: object) -> Object:
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"a {type(value).__name__} cannot be written as JSON")
    return {_key(field.name): getattr(value, field.name) for field in dataclasses.fields(value)}


def dumps(value: object) -> str:
    """JSON text of plain values and dataclasses."""
    return json.dumps(value, default=_plain, allow_nan=False)
