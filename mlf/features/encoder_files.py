"""Finding a sentence encoder's files: in a folder, or on the Hugging Face hub."""

import hashlib
import re
import sys
from pathlib import Path

from mlf.errors import ConfigError, MissingExtraError, MlfError

ONNX_FILES = ("onnx/model.onnx", "model.onnx")
SAFETENSORS = "model.safetensors"
_SMALL_FILES = ("config.json", "tokenizer.json", "1_Pooling/config.json")


def locate(name: str) -> tuple[str, str]:
    """Turn a folder, an id, or id@revision into a source and its exact revision."""
    require_extra()
    if (folder := Path(name)).is_dir():
        return str(folder.absolute()), folder_revision(folder)
    source, _, revision = name.partition("@")
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", source):
        raise ConfigError(f"the encoder {name} is neither a folder nor a Hugging Face id")
    source = source if "/" in source else f"sentence-transformers/{source}"
    return source, _download(source, revision or None).name


def folder_of(source: str, revision: str) -> Path:
    """Return the files of that very revision, from the hub's local cache if they are there."""
    require_extra()
    if not revision.startswith("sha256:"):
        return _download(source, revision)
    if not Path(source).is_dir():
        raise MlfError(f"the model needs its encoder in {source}, but there is no such folder")
    if folder_revision(Path(source)) != revision:
        raise MlfError(f"the encoder in {source} has changed since the model was trained")
    return Path(source)


def weights_file(folder: Path) -> Path:
    found = [folder / name for name in (*ONNX_FILES, SAFETENSORS) if (folder / name).is_file()]
    if not found or not (folder / "tokenizer.json").is_file():
        raise ConfigError(
            f"{folder} is no encoder: it needs tokenizer.json, and model.onnx or {SAFETENSORS}"
        )
    return found[0]


def folder_revision(folder: Path) -> str:
    with weights_file(folder).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update((folder / "tokenizer.json").read_bytes())
    return f"sha256:{digest.hexdigest()}"


def require_extra() -> None:
    from importlib.util import find_spec

    if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "safetensors", "tokenizers"))):
        raise MissingExtraError("A sentence encoder", "encoder")


def _download(source: str, revision: str | None) -> Path:
    from huggingface_hub import constants, snapshot_download, utils

    if not sys.stderr.isatty():  # Its bars would put escape codes in a log.
        utils.disable_progress_bars()  # type: ignore[attr-defined]

    cached = Path(constants.HF_HUB_CACHE, f"models--{source.replace('/', '--')}", "snapshots")
    if revision and any(
        (cached / revision / name).is_file() for name in (*ONNX_FILES, SAFETENSORS)
    ):
        return cached / revision

    def fetch(*weights: str) -> Path:
        patterns = [*_SMALL_FILES, *weights]
        return Path(snapshot_download(source, revision=revision, allow_patterns=patterns))

    try:
        folder = fetch(*ONNX_FILES, *(f"{name}_data" for name in ONNX_FILES))
        return (
            folder if any((folder / name).is_file() for name in ONNX_FILES) else fetch(SAFETENSORS)
        )
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        cause = str(error).strip().partition("\n")[0]
        raise MlfError(f"cannot get the encoder {source} from Hugging Face: {cause}") from error
