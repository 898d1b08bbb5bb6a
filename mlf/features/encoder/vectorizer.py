"""The `encoder` vectorizer: sentence embeddings of length 1, and the spans that signals read."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlf.arrays import Arrays, Bools, Floats, Ints
from mlf.data.parts import RunFile
from mlf.errors import ConfigError, MissingExtraError, MlfError
from mlf.features.batch import Batch, Vectorizer
from mlf.features.encoder import sources
from mlf.features.encoder.defaults import default_encoder
from mlf.features.encoder.pooling import Pooling, settings_in, unit_vector
from mlf.features.encoder.runtime import Forward, exported_forward, onnx_states, transformer_states
from mlf.features.encoder.sources import Source, UnsupportedEncoderError
from mlf.features.encoder.spans import Spanned, by_text, spans_of
from mlf.features.encoder.tokenization import EncoderTokenizer, max_sequence_length, prompt_of
from mlf.features.encoder.transformer import Transformer, first_position, read_weights, with_tuning
from mlf.features.options import FeatureOptions
from mlf.parallel import SERIAL, Executor, Shared, digest_of

log = logging.getLogger(__name__)

MAX_TOKENS = 2048

# A run may hold two models: a frozen one, and another that fine-tuning started from.
_FOLDER_IN_RUN, FOLDER_OF_SECOND = "encoder/", "encoder/tuned/"
_MEAN_CHARACTERS_PER_CHUNK = 40_000
_TOKENS_PER_CALL = 256
_MAX_CHARACTERS_PER_TOKEN = 30  # The rest of a long text need not be tokenized.
# int8 ruins a model that has a few huge activations. These texts test for that.
_PROBES = (
    "The printer on the second floor has jammed again.",
    "Wheat futures fell 3.2% after rain reached the plains, traders said on Tuesday.",
    "Kirjasto on suljettu sunnuntaisin; die Bibliothek bleibt sonntags geschlossen.",
)
_MIN_COSINE_IN_INT8 = 0.98
_MAX_ERROR_OF_EXPORT = 1e-3
# A span takes H bytes. Large corpora have half or a quarter as many for each text.
_MAX_SPANS, _MIN_SPANS, _SPANS_OF_A_CORPUS = 32, 8, 1_600_000


class Encoded(NamedTuple):
    # (M, H) and (M,).
    vectors: Floats
    spans: Spanned


class Loaded(NamedTuple):
    tokenizer: EncoderTokenizer
    forward: Forward
    # None for a model that runs from an ONNX file.
    transformer: Transformer | None


@dataclass(frozen=True, eq=False)
class Encoder(Vectorizer, kind="encoder"):
    """A pretrained encoder. A run holds its files, or else records exactly which they were."""

    version = 5

    # A Hugging Face id and a commit, or a folder and the hash of its files.
    source: str
    revision: str
    max_tokens: int
    # None in a run of the first release, which read one piece, and pooled by the mean or by cls.
    file_names: tuple[str, ...] | None = None
    prompt: str = ""
    int8: bool = False
    copies: tuple[RunFile, ...] = ()
    # What fine-tuning has changed in the weights of the source.
    tuned: RunFile | None = None
    # The most spans that are stored for a text.
    n_spans: int = _MAX_SPANS
    # Vectors are cut to this size, if the model's `truncate_dim` asks for that.
    dimensions: int | None = None

    @classmethod
    def named(
        cls,
        name: str,
        max_tokens: int,
        *,
        int8: bool = False,
        for_tuning: bool = False,
        executor: Executor = SERIAL,
    ) -> "Encoder":
        """Load a folder or a Hugging Face id, and export it if mlf cannot run it as it is.

        `int8` applies only to the built-in architectures, and only if it keeps the vectors close.
        """
        source = sources.locate(name)
        try:
            exact = cls._of(source, sources.runnable_files(source), max_tokens)
            vectors = exact.vectors(_PROBES)
            if for_tuning and not exact.loaded.transformer:
                raise UnsupportedEncoderError("it runs from an ONNX file")
        except UnsupportedEncoderError as reason:
            if for_tuning:
                raise ConfigError(
                    f"--effort max cannot tune {name}, since {reason}; give --effort high"
                ) from None
            original = cls._of(source, source.all_files(), max_tokens)
            return original._exported(source, reason, executor)
        if int8 and exact.loaded.transformer:
            exact, rounded = exact.unloaded(), replace(exact, int8=True)
            if (vectors * rounded.vectors(_PROBES)).sum(axis=1).mean() >= _MIN_COSINE_IN_INT8:
                return rounded
            log.info("The encoder runs in float32, since int8 would change its vectors")
        return exact

    @classmethod
    def _of(cls, source: Source, names: tuple[str, ...], max_tokens: int) -> "Encoder":
        with _loading(source.name):
            files = {
                name: (source.folder / name).read_bytes()
                for name in names
                if name.endswith(".json")
            }
            prompt = prompt_of(source.name, files)
            dimensions = settings_in(files, "config_sentence_transformers.json").get("truncate_dim")
        return cls(
            source.name, source.revision(names), max_tokens, names, prompt, dimensions=dimensions
        )

    @classmethod
    def chosen(cls, batch: Batch, options: FeatureOptions) -> "Encoder":
        """Return the encoder that the options ask for. It is loaded once for each batch."""
        max_tokens = options.encoder_tokens or MAX_TOKENS

        def load() -> Encoder:
            unlabelled = [document.text or "" for document in batch.unlabelled]
            return cls.named(
                options.encoder
                or default_encoder(options.language, batch.texts, unlabelled, max_tokens),
                MAX_TOKENS,
                int8=options.encoder_int8,
                for_tuning=options.effort == "max",
                executor=batch.executor,
            )

        return batch.once(cls, load).altered(max_tokens=max_tokens)

    @classmethod
    def fit(cls, batch: Batch, options: FeatureOptions) -> tuple["Encoder", Floats]:
        encoder = cls.chosen(batch, options)
        while encoder.n_spans > max(_MIN_SPANS, _SPANS_OF_A_CORPUS / max(1, len(batch.texts))):
            encoder = encoder.altered(n_spans=encoder.n_spans // 2)
        if not encoder.copies and (options.effort == "max" or options.encoder_in_run):
            encoder = encoder.with_copies()
        return encoder, encoder.transform(batch)

    def transform(self, batch: Batch) -> Floats:
        return self.read(batch).vectors

    def read(self, batch: Batch) -> Encoded:
        """Encode a batch, once for the vectorizer and all signals."""
        key = self.source, self.revision, self.max_tokens, self.int8, self.n_spans, self.tuned
        title = "Encoding with the fine-tuned encoder" if self.tuned else "Encoding"
        return batch.once(key, lambda: self.encode(batch.texts, batch.executor, title))

    def vectors(self, texts: Sequence[str], executor: Executor = SERIAL) -> Floats:
        return self.encode(texts, executor).vectors

    def encode(
        self, texts: Sequence[str], executor: Executor = SERIAL, title: str = "Encoding"
    ) -> Encoded:
        if not texts:
            vectors, spans = self.encode([""])
            return Encoded(vectors[:0], spans[:0])
        starts = [text[: self.max_tokens * _MAX_CHARACTERS_PER_TOKEN] for text in texts]
        tasks = list(_chunks(starts))
        if executor is SERIAL and len(tasks) > 1:  # Encoding is slow enough to take every core.
            executor = Executor()
        results = executor.run(embed, Shared(self, digest_of(self.identity)), tasks, title=title)
        return Encoded(
            np.concatenate([result["vectors"] for result in results]),
            np.concatenate([by_text(result["spans"], result["sizes"]) for result in results]),
        )

    def altered(self, **changes: Any) -> "Encoder":
        """Return a copy that shares the loaded model. The changes must not affect the weights."""
        copy = replace(self, **changes)
        vars(copy)["loaded"] = self.loaded
        return copy

    def unloaded(self) -> "Encoder":
        """Return a copy that does not keep the loaded model in memory."""
        return replace(self)

    def with_copies(self, folder: str = _FOLDER_IN_RUN) -> "Encoder":
        """Return a copy that holds its files, for a run to save."""
        files = self._files()[1]
        if any(name.endswith(".onnx_data") for name in files):
            raise ConfigError("a run cannot hold an encoder whose ONNX file has external data")
        copies = (RunFile(folder + name, np.array(files[name])) for name in files)
        return self.altered(copies=tuple(copies))

    def mean_pooled(self) -> "Encoder":
        """Return a copy whose vector is the mean token state, with no further module."""
        assert self.file_names
        names = tuple(x for x in self.file_names if x != "modules.json" and "/" not in x)
        copies = tuple(file for file in self.copies if _name_in_source(file) in names)
        return replace(self, file_names=names, copies=copies, dimensions=None)

    def start_of(self, text: str, length: int) -> list[int]:
        """Return the ids of a text's first `length` tokens, which must fit one piece."""
        return self.loaded.tokenizer.split(text[: length * _MAX_CHARACTERS_PER_TOKEN], length)[0]

    def count_tokens(self, text: str) -> int:
        start = text[: self.max_tokens * _MAX_CHARACTERS_PER_TOKEN]
        return sum(map(len, self.loaded.tokenizer.split(start, self.max_tokens)))

    def has_evidence(self, batch: Batch, matrix: Floats) -> Bools:
        return np.array([bool(text.strip()) for text in batch.texts], bool)

    def column_names(self) -> Sequence[str]:
        return [f"embedding {n}" for n in range(self.vectors([""]).shape[1])]

    @property
    def identity(self) -> object:
        """Everything that the vectors depend on, for cache keys."""
        return replace(self, copies=())

    def described(self) -> dict[str, Any]:
        keys = "source", "revision", "max_tokens", "prompt", "int8"
        return {key: getattr(self, key) for key in keys} | {"in_run": bool(self.copies)}

    @cached_property
    def loaded(self) -> Loaded:
        sources.require_libraries()
        folder, files = self._files()
        with _loading(self.source):
            config, transformer = settings_in(files, "config.json"), None
            if self.file_names is None:
                length = config.get("max_position_embeddings", 512) - 2
            else:
                length = max_sequence_length(files)
            tokenizer = EncoderTokenizer(files, self.prompt, length)
            if sources.EXPORTED in files:
                return Loaded(tokenizer, exported_forward(bytes(files[sources.EXPORTED])), None)

            if self.file_names is None:
                by_cls = settings_in(files, "1_Pooling/config.json").get("pooling_mode_cls_token")
                pooling = Pooling(("cls" if by_cls else "mean",))
            else:
                pooling = Pooling.read(files, has_prompt=bool(self.prompt))
            if sources.SAFETENSORS in files:
                weights = read_weights(bytes(files[sources.SAFETENSORS]))
                if self.tuned:
                    weights = with_tuning(weights, read_weights(bytes(self.tuned.content)))
                transformer = Transformer(config, weights)
                states_of = transformer_states(transformer, int8=self.int8)
            else:
                name = next(name for name in sources.ONNX_FILES if name in files)
                model = folder / name if folder else bytes(files[name])
                states_of = onnx_states(model, first_position(config))

            def forward(ids: Ints) -> tuple[Floats, list[Floats]]:
                states = states_of(ids)
                return states, list(map(pooling.vector, states))

            forward(np.array(tokenizer.split("a", 8), np.int64))  # Fail now, with a clear error.
            return Loaded(tokenizer, forward, transformer)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields. A worker loads the model itself."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _files(self) -> tuple[Path | None, Mapping[str, Any]]:
        """Return the source's folder, if that is needed, and each file's bytes."""
        if self.copies:
            return None, {_name_in_source(file): file.content for file in self.copies}
        if (names := self.file_names) is None:
            folder, names = sources.first_release_files(self.source, self.revision)
        else:
            folder = sources.folder_of(self.source, self.revision, names)
        with _loading(self.source):
            return folder, {name: np.memmap(folder / name, np.uint8, "r") for name in names}

    def _exported(self, source: Source, reason: Exception, executor: Executor) -> "Encoder":
        """Return a copy that holds the model as one ONNX graph. The export is cached."""

        def holding(files: Arrays) -> Encoder:
            copies = (RunFile(_FOLDER_IN_RUN + name, content) for name, content in files.items())
            return replace(self, file_names=tuple(files), copies=tuple(copies))

        def export() -> Arrays:
            if not find_spec("sentence_transformers"):
                raise MissingExtraError(f"The encoder {self.source} ({reason})", "finetune")
            from mlf.features.encoder.export import ExportableModel

            log.info("Exporting the encoder to ONNX, since %s", reason)
            with _loading(self.source):
                model = ExportableModel(source, self.prompt)
                files = model.files()
                # A trace may hold for one length only. The long probe exceeds most local windows.
                probes = [*_PROBES, "a", " ".join(_PROBES * 12)]
                first_piece = replace(holding(files), max_tokens=model.length)
                error = np.abs(first_piece.vectors(probes) - model.vectors(probes)).max()
                if not error <= _MAX_ERROR_OF_EXPORT:
                    raise ConfigError("its export gives other vectors than sentence-transformers")
            return files

        key = digest_of("export", self.source, self.revision)
        return holding(executor.cached(key, export))


def embed(encoder: Encoder, texts: Sequence[str]) -> Arrays:
    """Return the texts' vectors and spans. A long text's vector is the mean of its pieces'."""
    tokenizer, forward, _ = encoder.loaded
    max_tokens = encoder.max_tokens
    if encoder.file_names is None:  # The first release read only one piece.
        max_tokens = min(max_tokens, tokenizer.length)
    pieces = [tokenizer.split(text, max_tokens) for text in texts]
    outputs = iter(_run_pieces(forward, list(chain.from_iterable(pieces))))
    sums: list[Any] = []
    spans = []
    for of_text in pieces:
        states, vectors = zip(*islice(outputs, len(of_text)), strict=True)
        sums.append(sum(unit_vector(vector[: encoder.dimensions]) for vector in vectors))
        tokens = np.concatenate([piece[tokenizer.text_part(len(piece))] for piece in states])
        spans.append(spans_of(tokens, encoder.n_spans))
    return {
        "vectors": np.array(sums) / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12),
        "spans": np.concatenate(spans),
        "sizes": np.array(list(map(len, spans))),
    }


def _name_in_source(copy: RunFile) -> str:
    return copy.name.removeprefix(FOLDER_OF_SECOND).removeprefix(_FOLDER_IN_RUN)


def _run_pieces(forward: Forward, pieces: Sequence[list[int]]) -> list[tuple[Floats, Floats]]:
    """Return each piece's states and vector. Pieces of one length share a call, unpadded."""
    by_length = defaultdict(list)
    for index, ids in enumerate(pieces):
        by_length[len(ids)].append(index)
    results: dict[int, tuple[Floats, Floats]] = {}
    for length, indices in by_length.items():
        step = max(1, _TOKENS_PER_CALL // length)
        for batch in (indices[start : start + step] for start in range(0, len(indices), step)):
            states, vectors = forward(np.array([pieces[index] for index in batch], np.int64))
            results.update(zip(batch, zip(states, vectors, strict=True), strict=True))
    return [results[index] for index in range(len(pieces))]


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Divide texts where their hashes say, so that new documents leave most chunks cached."""
    start = size = 0
    for end, text in enumerate(texts, start=1):
        size += len(text) + 1
        is_cut = zlib.crc32(text.encode(errors="replace")) % _MEAN_CHARACTERS_PER_CHUNK < len(text)
        if is_cut or end == len(texts) or size > 2 * _MEAN_CHARACTERS_PER_CHUNK:
            yield texts[start:end]
            start, size = end, 0


@contextmanager
def _loading(source: str) -> Iterator[None]:
    """Turn any error while loading an encoder into one line that names it."""
    try:
        yield
    except UnsupportedEncoderError:
        raise
    except Exception as error:  # These libraries raise bare Exceptions.
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        cause = cause.partition("\n")[0]
        kind = ConfigError if isinstance(error, ConfigError) else MlfError
        raise kind(f"cannot use the encoder {source}: {cause}") from error
