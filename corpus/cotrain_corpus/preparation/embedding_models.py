"""Sentence-embedding models: the default through ONNX, and any other through sentence-transformers.

The libraries behind them are slow to import, so each is imported where it is first needed.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from http import HTTPStatus
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Bools
from cotrain_core.common.errors import InputError
from cotrain_corpus.dataset import Embed
from cotrain_corpus.downloads import may_download

Vectors: TypeAlias = NDArray[np.float32]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The default model's export to ONNX. We take its unquantised file, because with the quantised one
# a text's vector depends on the rest of its batch.
ONNX_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
ONNX_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MAX_TOKENS = 256  # of a text, as the default model's makers set it
TOKENS_IN_A_BATCH = 1024
HUB_TIMEOUT_SECONDS = 10
NO_SUCH_MODEL = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class ModelUnavailable(InputError):
    """The model is not on this machine and cannot be downloaded, or its library is missing."""


class Embedder(Protocol):
    """A sentence-embedding model.

    Attributes:
        name: Its name on huggingface.co, or its folder.
        revision: A commit or a hash of its files, which changes whenever its vectors may.
        prompt: What the caller must put before each text.
    """

    name: str
    revision: str
    prompt: str

    @property
    def is_english(self) -> bool:
        """Return True if the model is known to be for English only."""

    def embed(self, texts: Sequence[str]) -> tuple[Vectors, Bools]:
        """Return unit vectors of shape (n_texts, n_dimensions), and which texts were truncated."""


def make_embedder(embed: Embed, folder: Path) -> Embedder:
    """Return the model that a value of the key `embed` names. Its weights are loaded on first use.

    A name is first looked for as a folder, relative to `folder`. Otherwise it is a name on
    huggingface.co, which may end in "@REVISION" and may leave out "sentence-transformers/".
    """
    if isinstance(embed, dict):
        settings = embed
    elif isinstance(embed, str):
        settings = {"model": embed}
    else:
        settings = {}
    name = settings.get("model", DEFAULT_MODEL)
    revision = settings.get("revision", "")
    prompt = settings.get("prompt", "")

    path = folder / Path(name).expanduser()
    if "model" in settings and path.is_dir():
        if revision:
            raise InputError(f'"{name}" is a folder, which has no revisions. Remove `revision`.')
        return _TransformerEmbedder(name, prompt, path=path)

    name, _, revision_in_name = name.partition("@")
    revision = revision or revision_in_name
    if "/" not in name:
        name = f"sentence-transformers/{name}"
    is_default = name.lower() == DEFAULT_MODEL.lower() and revision in ("", ONNX_REVISION)
    if is_default or name.lower() == ONNX_REPOSITORY.lower():
        return _OnnxEmbedder(revision or ONNX_REVISION, prompt)
    return _TransformerEmbedder(name, prompt, revision=revision or None)


def describe_model(model: Embedder) -> dict[str, str]:
    """Return what the provenance records of a model, so that others can get the same vectors."""
    # A store may be published, so it holds only the last part of an absolute path.
    path = Path(model.name)
    description = {"model": path.name if path.is_absolute() else model.name}
    if isinstance(model, _OnnxEmbedder):
        description["export"] = ONNX_REPOSITORY
    description["revision"] = model.revision
    if model.prompt:
        description["prompt"] = model.prompt
    return description


class _OnnxEmbedder:
    """The default model, run by onnxruntime on all cores. A vector is the mean over the tokens."""

    name = DEFAULT_MODEL
    is_english = True

    def __init__(self, revision: str, prompt: str) -> None:
        self.revision, self.prompt = revision, prompt
        if revision != ONNX_REVISION:
            with _explain_failure(f"{ONNX_REPOSITORY}@{revision}"):
                self.revision = _resolve_commit(ONNX_REPOSITORY, "tokenizer.json", revision)

    @cached_property
    def _tokenizer_and_session(self) -> tuple[Any, Any]:
        with _explain_failure(self.name):
            tokenizer_file = _fetch_hub_file(ONNX_REPOSITORY, "tokenizer.json", self.revision)
            model_file = _fetch_hub_file(ONNX_REPOSITORY, "onnx/model.onnx", self.revision)
            import onnxruntime
            from tokenizers import Tokenizer

            onnxruntime.disable_telemetry_events()
            tokenizer = Tokenizer.from_file(str(tokenizer_file))
            tokenizer.no_padding()
            tokenizer.enable_truncation(MAX_TOKENS)
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1  # each core takes whole batches instead
            session = onnxruntime.InferenceSession(
                str(model_file), options, providers=["CPUExecutionProvider"]
            )
            return tokenizer, session

    def embed(self, texts: Sequence[str]) -> tuple[Vectors, Bools]:
        from joblib import cpu_count

        tokenizer, session = self._tokenizer_and_session
        encodings = tokenizer.encode_batch(texts)
        batches = _batch_by_length([len(encoding) for encoding in encodings])

        def embed_batch(rows: list[int]) -> Any:
            token_ids = np.array([encodings[row].ids for row in rows], dtype=np.int64)
            inputs = {
                "input_ids": token_ids,
                "attention_mask": np.ones_like(token_ids),
                "token_type_ids": np.zeros_like(token_ids),
            }
            token_vectors = session.run(None, inputs)[0]  # [text, token, dimension]
            return token_vectors.mean(axis=1)

        with ThreadPoolExecutor(cpu_count()) as pool:
            means = np.concatenate(list(pool.map(embed_batch, batches)))
        means = means[np.argsort(np.concatenate(batches))]  # back in the order of `texts`
        truncated = np.array([bool(encoding.overflowing) for encoding in encodings])
        return means / np.linalg.norm(means, axis=1, keepdims=True), truncated


def _batch_by_length(lengths: Sequence[int]) -> list[list[int]]:
    """Return batches of rows that have the same number of tokens, so that none needs padding."""
    rows_by_length = defaultdict(list)
    for row, length in enumerate(lengths):
        rows_by_length[length].append(row)
    batches = []
    for length, rows in rows_by_length.items():
        batch_size = TOKENS_IN_A_BATCH // length
        batches += [rows[start : start + batch_size] for start in range(0, len(rows), batch_size)]
    return batches


class _TransformerEmbedder:
    """A model run by sentence-transformers: from the folder `path`, or else from huggingface.co."""

    def __init__(
        self, name: str, prompt: str, *, path: Path | None = None, revision: str | None = None
    ) -> None:
        self.name, self.prompt, self._path = name, prompt, path
        with _explain_failure(f"{name}@{revision}" if revision else name):
            if path is None:
                self.revision = _resolve_commit(name, "config.json", revision)
            elif (path / "config.json").is_file() or (path / "modules.json").is_file():
                self.revision = _hash_folder(path)
            else:
                raise InputError(f'the folder "{name}" holds no model: it has no config.json.')

    @cached_property
    def is_english(self) -> bool:
        from huggingface_hub import ModelCard

        with suppress(Exception):  # a model need not have a card, nor a card name its language
            return ModelCard.load(self._find_card()).data.get("language") in ("en", ["en"])
        return False

    def _find_card(self) -> Path:
        if self._path:
            return self._path / "README.md"
        return _fetch_hub_file(self.name, "README.md", self.revision)

    @cached_property
    def _model(self) -> Any:
        if not find_spec("sentence_transformers"):
            raise ModelUnavailable(
                f'the model "{self.name}" needs sentence-transformers. Install cotrain with that extra, '
                'as in pip install ".[sentence-transformers]", or use embed = true.'
            )
        from sentence_transformers import SentenceTransformer

        def load(*, local_files_only: bool) -> Any:
            return SentenceTransformer(  # it takes a GPU if there is one
                str(self._path or self.name),
                revision=None if self._path else self.revision,
                local_files_only=local_files_only,
                model_kwargs={"use_safetensors": True},  # the other form of weights is a pickle
            )

        with _explain_failure(self.name):
            if may_download() and not self._path:
                with suppress(OSError):  # a model that is already here needs no network
                    return load(local_files_only=True)
            return load(local_files_only=not may_download())

    def embed(self, texts: Sequence[str]) -> tuple[Vectors, Bools]:
        model = self._model
        vectors = model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        limit = model.max_seq_length
        tokenised = model.tokenizer(list(texts), truncation=True, max_length=limit + 1)
        truncated = np.array([len(token_ids) > limit for token_ids in tokenised["input_ids"]])
        return vectors.astype(np.float32), truncated


def _hash_folder(folder: Path) -> str:
    """Return a hash of the contents of all files below `folder`, except hidden ones."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not is_hidden:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _fetch_hub_file(repository: str, file: str, revision: str | None) -> Path:
    """Return the path of a file in Hugging Face's cache, after downloading it if need be."""
    import huggingface_hub as hub

    hub.logging.set_verbosity_error()  # it would log each retry, and we report the outcome
    cached = hub.try_to_load_from_cache(repository, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    if not may_download():
        raise OSError("COTRAIN_DOWNLOAD is 0")
    # This fails quickly on a dead network, where the download would retry for half a minute.
    url = hub.hf_hub_url(repository, file, revision=revision)
    hub.get_hf_file_metadata(url, timeout=HUB_TIMEOUT_SECONDS)
    return Path(hub.hf_hub_download(repository, file, revision=revision))


def _resolve_commit(repository: str, file: str, revision: str | None) -> str:
    """Return the commit that a branch or tag stands for: the cache's folder is named after it."""
    return _fetch_hub_file(repository, file, revision).parent.name


@contextmanager
def _explain_failure(name: str) -> Iterator[None]:
    """Turn any failure to fetch or load the model `name` into ModelUnavailable."""
    try:
        yield
    except InputError:
        raise
    # The hub's client, its transport and the loaders each have exceptions of their own.
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in NO_SUCH_MODEL or type(error).__name__ == "HFValidationError":
            raise ModelUnavailable(
                f'the model "{name}" is no folder, and huggingface.co offers no such model. '
                "Check its name."
            ) from None
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ModelUnavailable(
            f'the model "{name}" is not on this machine whole, and could not be had ({cause}). '
            "Try again with a network, or set HF_HOME to a folder that has it."
        ) from None
