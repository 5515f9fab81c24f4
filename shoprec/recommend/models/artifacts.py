"""Model artifacts: a directory of .npy arrays and one JSON manifest.

A model's state is a tree of dataclasses, dicts, CSR matrices, arrays and JSON values. The manifest holds that tree,
with a file name and a checksum in the position of each array. Decoding follows the type annotations of the state's
dataclasses, so an artifact never names code to import or run.
"""

import json
import zlib
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shoprec.errors import ShoprecError

FORMAT_VERSION = 2  # increment it when the fields of a model's state, or their meaning, change
MANIFEST_FILE_NAME = "manifest.json"
CSR_ARRAY_NAMES = ("data", "indices", "indptr")


class ArtifactError(ShoprecError):
    """A saved model is missing, damaged or incompatible."""

    def __init__(self, directory: Path, cause: str) -> None:
        super().__init__(f"The model in {directory} cannot be loaded: {cause}. Train and save the model again.")


@dataclass(frozen=True)
class Manifest:
    """The content of manifest.json, apart from its own checksum."""

    model: str
    format_version: int
    settings: dict[str, Any]
    shape: list[int]  # user count and item count at training
    state: Any


def write_artifact(directory: Path, model: str, settings: dict[str, Any], shape: tuple[int, int], state: Any) -> None:
    """Write an artifact atomically. `directory` must be new or empty: a server may have mapped the existing files."""
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=directory.parent, prefix=f".{directory.name}-") as temporary_directory:
            staging_directory = Path(temporary_directory, "model")
            staging_directory.mkdir()
            encoded_state = _encode_value(state, staging_directory, {})
            content = asdict(Manifest(model, FORMAT_VERSION, settings, list(shape), encoded_state))
            content["checksum"] = _compute_json_checksum(content)
            (staging_directory / MANIFEST_FILE_NAME).write_text(json.dumps(content), encoding="utf-8")
            staging_directory.rename(directory)
    except OSError as error:
        raise ShoprecError(
            f"The model cannot be saved in {directory}: {error.strerror or error}. Choose a new, writable directory."
        ) from error


def read_manifest(directory: Path) -> Manifest:
    """Read the manifest, and verify its format version and checksum."""
    try:
        content = json.loads((directory / MANIFEST_FILE_NAME).read_bytes())
        if (version := content["format_version"]) != FORMAT_VERSION:
            raise ArtifactError(directory, f"its format_version is {version!r}, expected {FORMAT_VERSION}")
        if content.pop("checksum") != _compute_json_checksum(content):
            raise ValueError("checksum mismatch")
        return Manifest(**content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ArtifactError(directory, f"{MANIFEST_FILE_NAME} is missing or damaged ({error})") from error


def read_state(directory: Path, manifest: Manifest, state_type: type) -> Any:
    """Rebuild an instance of `state_type` whose arrays are memory-mapped."""
    try:
        return _decode_value(manifest.state, state_type, directory, {})
    except (KeyError, TypeError) as error:
        raise ArtifactError(directory, f"its state does not match {state_type.__name__} ({error!r})") from error


def _encode_value(value: Any, directory: Path, references: dict[int, dict[str, Any]]) -> Any:
    """Convert `value` to JSON, writing its arrays to `directory`. `references` makes a shared array one file."""
    if isinstance(value, np.ndarray):
        if id(value) not in references:
            path = directory / f"{len(references)}.npy"
            np.save(path, value, allow_pickle=False)
            references[id(value)] = {"file": path.name, "checksum": _compute_file_checksum(path)}
        return references[id(value)]
    if isinstance(value, csr_array):
        value = {name: getattr(value, name) for name in (*CSR_ARRAY_NAMES, "shape")}
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {name: _encode_value(child, directory, references) for name, child in value.items()}
    return value


def _decode_value(node: Any, annotation: Any, directory: Path, arrays: dict[str, NDArray[Any]]) -> Any:
    """Invert `_encode_value` for a value of type `annotation`. `arrays` caches the files already mapped."""
    if not isinstance(node, dict):
        return node
    if node.keys() == {"file", "checksum"}:
        if node["file"] not in arrays:
            arrays[node["file"]] = _map_array(directory, node["file"], node["checksum"])
        return arrays[node["file"]]
    if isinstance(annotation, UnionType):
        (annotation,) = set(get_args(annotation)) - {NoneType}
    if annotation is csr_array:
        csr_arrays = tuple(_decode_value(node[name], np.ndarray, directory, arrays) for name in CSR_ARRAY_NAMES)
        return csr_array(csr_arrays, tuple(node["shape"]))
    if get_origin(annotation) is dict:
        return {name: _decode_value(child, get_args(annotation)[1], directory, arrays) for name, child in node.items()}
    field_types = get_type_hints(annotation)
    return annotation(
        **{name: _decode_value(child, field_types[name], directory, arrays) for name, child in node.items()}
    )


def _map_array(directory: Path, file_name: str, checksum: int) -> NDArray[Any]:
    """Verify and map one array. The kernels do not check bounds, so a damaged index array must never reach them."""
    try:
        if _compute_file_checksum(directory / file_name) != checksum:
            raise ValueError("checksum mismatch")
        # Copy-on-write, because Numba would compile every kernel a second time for read-only arrays.
        return np.asarray(np.load(directory / file_name, mmap_mode="c", allow_pickle=False))
    except (OSError, ValueError) as error:
        raise ArtifactError(directory, f"{file_name} is missing or damaged ({error})") from error


def _compute_file_checksum(path: Path) -> int:
    return zlib.crc32(np.memmap(path, mode="r").data)


def _compute_json_checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content).encode())
