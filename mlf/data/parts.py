"""Parts: the versioned pieces of a model, saved as JSON and arrays. Loading runs no code."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlf.arrays import Arrays

# The key of a `RunFile` among the arrays is this prefix and the file's name.
FILE_PREFIX = "file:"

_MAX_STRINGS_IN_MANIFEST = 1000

# Turns a kind, its saved version and its saved fields into today's fields.
Migrate: TypeAlias = Callable[[str, int, dict[str, Any]], dict[str, Any]]


class NewerPartError(Exception):
    """A kind or version of part that this release does not know."""


@dataclasses.dataclass(frozen=True, eq=False)
class RunFile:
    """Bytes that a run keeps as a file of their own, so that other tools can read them."""

    # Its path inside the run.
    name: str
    content: NDArray[np.uint8]


class Part:
    """Base of the frozen dataclasses that a model is made of.

    Fields hold JSON values, tuples, dicts, arrays, sparse matrices, files and other parts. A kind's
    name and fields are the saved format: to change them, raise `version` and add a migration
    to `mlf.model.migrations`.
    """

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    _kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind = kind
            Part._kinds[kind] = cls


def require(condition: object, message: str) -> None:
    """Check an invariant of a part, whose fields may come from an untrusted file."""
    if not condition:
        raise ValueError(message)


def pack(value: Any, arrays: Arrays) -> Any:
    """Return `value` as JSON that refers to entries which this adds to `arrays`."""

    def store(array: Any) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    if isinstance(value, Part):
        assert dataclasses.is_dataclass(value)
        fields = {f.name: pack(getattr(value, f.name), arrays) for f in dataclasses.fields(value)}
        return {"kind": value.kind, "version": value.version, "fields": fields}
    if isinstance(value, RunFile):
        arrays[FILE_PREFIX + value.name] = value.content
        return {"file": value.name}
    if isinstance(value, np.ndarray):
        return {"array": store(value)}
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "indptr"):
        names = [store(array) for array in (value.data, value.indices, value.indptr)]
        return {value.format: names, "shape": list(map(int, value.shape))}
    if isinstance(value, Mapping):
        return {"map": {key: pack(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        if len(value) > _MAX_STRINGS_IN_MANIFEST and isinstance(value[0], str | int):
            return {"strings": store(np.frombuffer(json.dumps(value).encode(), np.uint8))}
        return [pack(item, arrays) for item in value]
    return value


def unpack(packed: Any, arrays: Mapping[str, Any], migrate: Migrate | None = None) -> Any:
    """Reverse `pack`. Lists come back as tuples. Parts from a saved run need `migrate`."""
    match packed:
        case list():
            return tuple(unpack(item, arrays, migrate) for item in packed)
        case {"kind": kind, "version": version, "fields": fields}:
            known = Part._kinds.get(kind)
            if known is None or version > known.version:
                raise NewerPartError(f"{kind!r} version {version}")
            fields = {name: unpack(item, arrays, migrate) for name, item in fields.items()}
            return known(**(migrate(kind, version, fields) if migrate else fields))
        case {"file": name}:
            return RunFile(name, arrays[FILE_PREFIX + name])
        case {"array": name}:
            return arrays[name]
        case {"csr": names, "shape": shape} | {"csc": names, "shape": shape}:
            from scipy.sparse import csc_matrix, csr_matrix  # Reading files loads no SciPy.

            layout = csr_matrix if "csr" in packed else csc_matrix
            matrix = layout(tuple(arrays[name] for name in names), shape=tuple(shape))
            # Compiled code trusts the indices, and SciPy skips the starts of an empty matrix.
            require(np.all(matrix.indptr[:-1] <= matrix.indptr[1:]), "a sparse matrix is invalid")
            matrix.check_format(full_check=True)
            return matrix
        case {"map": items}:
            return {key: unpack(item, arrays, migrate) for key, item in items.items()}
        case {"strings": name}:
            return tuple(json.loads(arrays[name].tobytes()))
    return packed


def to_arrays(value: Any) -> Arrays:
    """Pack `value` with its JSON among the arrays, which is how a task returns it."""
    arrays: Arrays = {}
    arrays["manifest"] = np.frombuffer(json.dumps(pack(value, arrays)).encode(), np.uint8)
    return arrays


def from_arrays(arrays: Arrays, migrate: Migrate | None = None) -> Any:
    return unpack(json.loads(arrays["manifest"].tobytes()), arrays, migrate)
