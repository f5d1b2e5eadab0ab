"""Sentence-embedding models: the default through ONNX, and any other through sentence-transformers."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cotrain_core.arrays import Bools
from cotrain_core.common.errors import InputError
from cotrain_corpus import cache
from cotrain_corpus.dataset import Embed

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
# Its export to ONNX, unquantised: the quantised one gives a text another vector in each batch.
ONNX_REPOSITORY, ONNX_REVISION = (
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
)
MOST_TOKENS = 256  # as its makers set it
TOKENS_IN_A_BATCH = 1024
Vectors = NDArray[np.float32]


class ModelUnavailable(InputError):
    pass


class Embedder(Protocol):
    name: str
    revision: str  # changes whenever its vectors may
    prompt: str  # goes before each text

    @property
    def is_english(self) -> bool: ...

    def embed(self, texts: Sequence[str]) -> tuple[Vectors, Bools]:
        """A vector for each, and whether the model saw only its beginning."""


def embedder_for(embed: Embed, folder: Path) -> Embedder:
    """Return the model that a value of `embed` names. A folder is looked for in `folder`."""
    given = embed if isinstance(embed, dict) else {"model": embed} if isinstance(embed, str) else {}
    name, revision, prompt = (
        given.get("model", DEFAULT),
        given.get("revision"),
        given.get("prompt", ""),
    )
    if "model" in given and (path := folder / Path(name).expanduser()).is_dir():
        if revision:
            raise InputError(f'"{name}" is a folder, which has no revisions. Remove `revision`.')
        return _Transformer(name, path, None, prompt)
    name, _, after_the_name = name.partition("@")
    name, revision = (
        name if "/" in name else f"sentence-transformers/{name}",
        revision or after_the_name,
    )
    is_default = name.lower() == DEFAULT.lower() and revision in ("", ONNX_REVISION)
    if is_default or name.lower() == ONNX_REPOSITORY.lower():
        return _Default(revision or ONNX_REVISION, prompt)
    return _Transformer(name, None, revision or None, prompt)


def described(model: Embedder) -> dict[str, str]:
    """Return what a reader needs in order to get the same vectors."""
    export = {"export": ONNX_REPOSITORY} if isinstance(model, _Default) else {}
    prompt = {"prompt": model.prompt} if model.prompt else {}
    # A store gets published, so of a folder it holds only the name.
    name = Path(model.name).name if Path(model.name).is_absolute() else model.name
    return {"model": name, **export, "revision": model.revision, **prompt}


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        Exception
    ) as error:  # the hub's client, its transport and the loaders each have their own
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404) or type(error).__name__ == "HFValidationError":
            why = "is no folder, and huggingface.co offers no such model. Check its name"
        else:
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            why = (
                f"is not on this machine whole, and could not be had ({cause}). Try again with a network, "
                "or set HF_HOME to a folder that has it"
            )
        raise ModelUnavailable(f'the model "{name}" {why}.') from None


def _hub_file(repository: str, file: str, revision: str | None = None) -> Path:
    import huggingface_hub as hub

    hub.logging.set_verbosity_error()  # it tells of each retry, and we of the outcome
    if isinstance(kept := hub.try_to_load_from_cache(repository, file, revision=revision), str):
        return Path(kept)
    if not cache.may_download():
        raise OSError("COTRAIN_DOWNLOAD is 0")
    # Asked first, as the download itself would go on trying a dead network for half a minute.
    hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision), timeout=10)
    return Path(hub.hf_hub_download(repository, file, revision=revision))


class _Default:
    name, is_english = DEFAULT, True

    def __init__(self, revision: str, prompt: str) -> None:
        self.revision, self.prompt = revision, prompt
        if revision != ONNX_REVISION:  # a branch or a tag is recorded as its commit
            with _fetching(f"{ONNX_REPOSITORY}@{revision}"):
                self.revision = _hub_file(ONNX_REPOSITORY, "tokenizer.json", revision).parent.name

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        """Only once a text is not in the cache."""
        with _fetching(self.name):
            files = [
                str(_hub_file(ONNX_REPOSITORY, own, self.revision))
                for own in ("tokenizer.json", "onnx/model.onnx")
            ]
            import onnxruntime
            from tokenizers import Tokenizer

            onnxruntime.disable_telemetry_events()
            tokenizer, options = Tokenizer.from_file(files[0]), onnxruntime.SessionOptions()
            tokenizer.no_padding()
            tokenizer.enable_truncation(MOST_TOKENS)
            options.intra_op_num_threads = 1  # each core takes batches of its own
            return tokenizer, onnxruntime.InferenceSession(
                files[1], options, providers=["CPUExecutionProvider"]
            )

    def embed(self, texts: Sequence[str]) -> tuple[Vectors, Bools]:
        from joblib import cpu_count

        tokenizer, session = self._loaded
        encoded = tokenizer.encode_batch(texts)
        by_length = defaultdict(list)  # so that no batch is padded
        for place, own in enumerate(encoded):
            by_length[len(own)].append(place)
        batches = [
            places[start : start + TOKENS_IN_A_BATCH // length]
            for length, places in by_length.items()
            for start in range(0, len(places), TOKENS_IN_A_BATCH // length)
        ]

        def mean_of_tokens(places: list[int]) -> Any:
            ids = np.array([encoded[place].ids for place in places], dtype=np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": 0 * ids,
            }
            return session.run(None, inputs)[0].mean(axis=1)

        with ThreadPoolExecutor(cpu_count()) as pool:
            means = np.concatenate(list(pool.map(mean_of_tokens, batches)))[
                np.argsort(np.concatenate(batches))
            ]
        was_cut = np.array([bool(own.overflowing) for own in encoded])
        return means / np.linalg.norm(means, axis=1, keepdims=True), was_cut


class _Transformer:
    def __init__(self, name: str, path: Path | None, revision: str | None, prompt: str) -> None:
        self.name, self._path, self.prompt = name, path, prompt
        with _fetching(f"{name}@{revision}" if revision else name):
            if path is None:
                self.revision = _hub_file(name, "config.json", revision).parent.name
            elif (path / "config.json").is_file() or (path / "modules.json").is_file():
                self.revision = _digest_of(path)
            else:
                raise InputError(f'the folder "{name}" holds no model: it has no config.json.')

    @cached_property
    def is_english(self) -> bool:
        from huggingface_hub import ModelCard

        with suppress(Exception):  # a model need not have a card, nor a card name its language
            card = (
                self._path / "README.md"
                if self._path
                else _hub_file(self.name, "README.md", self.revision)
            )
            return ModelCard.load(card).data.get("language") in ("en", ["en"])
        return False

    @cached_property
    def _model(self) -> Any:
        if not find_spec("sentence_transformers"):
            raise ModelUnavailable(
                f'the model "{self.name}" needs sentence-transformers. Install cotrain with that extra, '
                'as in pip install ".[sentence-transformers]", or use embed = true.'
            )
        from sentence_transformers import SentenceTransformer

        def load(*, local: bool) -> Any:
            return SentenceTransformer(  # it takes a GPU if there is one
                str(self._path or self.name),
                revision=None if self._path else self.revision,
                local_files_only=local,
                model_kwargs={"use_safetensors": True},  # the other form of weights is a pickle
            )

        with _fetching(self.name):
            if cache.may_download() and not self._path:
                with suppress(OSError):  # what is here whole needs no network
                    return load(local=True)
            return load(local=not cache.may_download())

    def embed(self, texts: Sequence[str]) -> tuple[Vectors, Bools]:
        model = self._model
        vectors = model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)
        most = model.max_seq_length
        tokens = model.tokenizer(list(texts), truncation=True, max_length=most + 1)["input_ids"]
        return vectors.astype(np.float32), np.array([len(own) > most for own in tokens])


def _digest_of(folder: Path) -> str:
    content = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(
            part.startswith(".") for part in path.relative_to(folder).parts
        ):
            with path.open("rb") as file:
                content.update(hashlib.file_digest(file, "sha256").digest())
    return content.hexdigest()
