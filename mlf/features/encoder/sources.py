"""Finding a sentence encoder's files: in a folder, or on the Hugging Face hub."""

import hashlib
import logging
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from mlf.errors import ConfigError, MissingExtraError, MlfError
from mlf.features.encoder.transformer import why_unsupported

SAFETENSORS = "model.safetensors"
ONNX_FILES = ("onnx/model.onnx", "model.onnx")
# What `export` makes of a model. It returns the token states and the vectors.
EXPORTED = "exported.onnx"
_ONNX_PATTERNS = tuple(f"{name}{ending}" for name in ONNX_FILES for ending in ("", "_data"))
_PYTORCH_WEIGHTS = (
    ("model*.safetensors", f"*/{SAFETENSORS}"),
    ("pytorch_model*.bin", "*/pytorch_model.bin"),
)
_POOLING = "*_Pooling/config.json"
_SETTINGS = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    _POOLING,
    "*_Dense/config.json",
    f"*_Dense/{SAFETENSORS}",
)
_FIRST_RELEASE_SETTINGS = ("config.json", "tokenizer.json", "1_Pooling/config.json")
_FOLDER_REVISION = "sha256:"


class UnsupportedEncoderError(ConfigError):
    """An encoder that mlf cannot run from its files, and so has to export."""


class Source(NamedTuple):
    # A Hugging Face id, or an absolute path.
    name: str
    folder: Path
    # None for a local folder.
    commit: str | None

    def revision(self, names: Sequence[str]) -> str:
        """Return the commit, or else a hash of these files."""
        return self.commit or _revision_of(self.folder, names)

    def all_files(self) -> tuple[str, ...]:
        return tuple(_present(self.folder, ("[!.]*", "[!.]*/*")))


def locate(name: str) -> Source:
    """Find a folder, an id or id@revision. Of an id, only the settings are downloaded."""
    require_libraries()
    if (folder := Path(name).expanduser()).is_dir():
        source = Source(str(folder.absolute()), folder, None)
    else:
        model, _, revision = name.partition("@")
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", model):
            raise ConfigError(f"the encoder {name} is neither a folder nor a Hugging Face id")
        model, folder = _settings_on_hub(model, revision or None)
        source = Source(model, folder, folder.name)
    if not _present(folder, ("config.json", "modules.json", *ONNX_FILES)):
        raise ConfigError(f"{name} is no encoder: it has no config.json or modules.json")
    return source


def runnable_files(source: Source) -> tuple[str, ...]:
    """Return the settings and the weights that mlf would run, having downloaded those."""
    folder = source.folder
    reason = why_unsupported(folder / "config.json")
    if not (folder / "tokenizer.json").is_file():
        reason = "has no tokenizer.json"
    elif not reason and _fetch(source, [SAFETENSORS]):
        return (*_present(folder, _SETTINGS), SAFETENSORS)
    # An ONNX file alone does not tell how its token states are pooled.
    elif _present(folder, [_POOLING]) and (weights := _fetch(source, _ONNX_PATTERNS)):
        return (*_present(folder, _SETTINGS), *weights)
    if not any(_fetch(source, patterns) for patterns in _PYTORCH_WEIGHTS):
        raise ConfigError(
            f"the encoder {source.name} needs its PyTorch weights, or else model.onnx with "
            "tokenizer.json and 1_Pooling/config.json, which says how it pools; if it is an "
            "ONNX export, give the original model"
        )
    raise UnsupportedEncoderError(f"it {reason or f'has no {SAFETENSORS}'}")


def _fetch(source: Source, patterns: Sequence[str]) -> list[str]:
    """Return the source's files that match, having downloaded them if it is on the hub."""
    if source.commit:
        _download(source.name, source.commit, patterns)
    return _present(source.folder, patterns)


def folder_of(source: str, revision: str, names: Sequence[str]) -> Path:
    """Return the folder with exactly that revision. Only missing files are downloaded."""
    _refuse_paths(revision, *names)
    if revision.startswith(_FOLDER_REVISION):
        folder = _local_folder(source)
        is_whole = all((folder / name).is_file() for name in names)
        _refuse_changed(source, is_whole and _revision_of(folder, names) == revision)
        return folder
    folder = _cached_snapshot(source, revision)
    if not all((folder / name).is_file() for name in names):
        folder = _download(source, revision, names)
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise MlfError(f"the download of the encoder {source} is unfinished: it lacks {missing[0]}")
    return folder


def first_release_files(source: str, revision: str) -> tuple[Path, tuple[str, ...]]:
    """Return the folder and files for a run of the first release, which lists no files."""
    _refuse_paths(revision)
    is_local = revision.startswith(_FOLDER_REVISION)
    folder = _local_folder(source) if is_local else _cached_snapshot(source, revision)
    for patterns in () if is_local else (_ONNX_PATTERNS, [SAFETENSORS]):
        if not _present(folder, (*ONNX_FILES, SAFETENSORS)):
            folder = _download(source, revision, [*_FIRST_RELEASE_SETTINGS, *patterns])
    weights = _present(folder, (*ONNX_FILES, SAFETENSORS))[:1]
    if is_local:
        digest = hashlib.sha256()
        for name in _present(folder, (*weights, "tokenizer.json")):
            digest.update((folder / name).read_bytes())
        _refuse_changed(source, _FOLDER_REVISION + digest.hexdigest() == revision)
    return folder, (*_present(folder, _FIRST_RELEASE_SETTINGS), *weights)


def _refuse_paths(*names: str) -> None:
    """Refuse names that lead out of a folder. They come from a run, which may be untrusted."""
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise MlfError(f"the run names {name}, which is outside its encoder's folder")


def require_libraries() -> None:
    libraries = "huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers"
    if not all(map(find_spec, libraries)):
        raise MissingExtraError("A sentence encoder", "encoder")


def _settings_on_hub(name: str, revision: str | None) -> tuple[str, Path]:
    """Download a model's settings. A name with no owner is tried under sentence-transformers."""
    if "/" not in name:
        with suppress(MlfError):
            return _settings_on_hub(f"sentence-transformers/{name}", revision)
    return name, _download(name, revision, _SETTINGS)


def _present(folder: Path, patterns: Sequence[str]) -> list[str]:
    paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _revision_of(folder: Path, names: Sequence[str]) -> str:
    """Hash the named files, and any settings that have been added since."""
    digest = hashlib.sha256()
    for name in sorted({*names, *_present(folder, _SETTINGS)}):
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return _FOLDER_REVISION + digest.hexdigest()


def _local_folder(source: str) -> Path:
    if not Path(source).is_dir():
        raise MlfError(f"the model needs its encoder in {source}, but there is no such folder")
    return Path(source)


def _refuse_changed(source: str, is_unchanged: bool) -> None:
    if not is_unchanged:
        raise MlfError(f"the encoder in {source} has changed since the model was trained")


def _cached_snapshot(source: str, revision: str) -> Path:
    from huggingface_hub import constants

    repository = f"models--{source.replace('/', '--')}"
    return Path(constants.HF_HUB_CACHE, repository, "snapshots", revision)


def _download(source: str, revision: str | None, patterns: Sequence[str]) -> Path:
    from huggingface_hub import snapshot_download, utils

    if not sys.stderr.isatty():  # Its bars would put escape codes in a log.
        utils.disable_progress_bars()  # type: ignore[attr-defined]
    # Otherwise it warns of each pattern that matches no file.
    logging.getLogger(snapshot_download.__module__).setLevel(logging.ERROR)
    try:
        return Path(snapshot_download(source, revision=revision, allow_patterns=list(patterns)))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        cause = str(error).strip().partition("\n")[0]
        raise MlfError(f"cannot get the encoder {source} from Hugging Face: {cause}") from error
