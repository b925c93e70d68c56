"""Which model: its name, its exact revision, and the prefixes that it expects."""

import mmap
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import xxhash

from buscador.errors import InputError, require

MULTILINGUAL = "ibm-granite/granite-embedding-107m-multilingual"
ENGLISH = "ibm-granite/granite-embedding-30m-english"
RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
POOLINGS = ("cls", "mean", "max")

# Models that were trained with prefixes which their configuration doesn't state.
_INSTRUCTION = "Represent this sentence for searching relevant passages: "
_PREFIXES = {
    r"(^|[-_])e5([-_]|$)(?!.*instruct)": ("query: ", "passage: "),
    r"bge-\w+-en|mxbai-embed-large": (_INSTRUCTION, ""),
    r"nomic-embed-text": ("search_query: ", "search_document: "),
}


@dataclass(frozen=True)
class Model:
    """A hub name or a folder, at one revision. `layer` and `pooling` override the model's own."""

    name: str
    revision: str
    layer: int | None = None
    pooling: str | None = None
    cross: bool = False  # a cross-encoder, which scores pairs

    @property
    def in_folder(self) -> bool:
        return Path(self.name).is_absolute()


def default_model(lang: object) -> str:
    """The English model for an index that is all English, else the multilingual one."""
    return ENGLISH if lang in ("en", ["en"], ("en",)) else MULTILINGUAL


def canonical_name(name: str | Path) -> str:
    """A folder's absolute path, or a hub name with its owner."""
    path = Path(name).expanduser()
    if str(name) and path.is_dir():
        return str(path.resolve())
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", str(name)):
        raise InputError(f"there is no model folder {str(name)!r}: give a folder, or a hub name such as {MULTILINGUAL}")
    return f"sentence-transformers/{name}" if re.match(r"(all|paraphrase|multi-qa)-[^/]+$", str(name)) else str(name)


def find_model(
    name: str | Path,
    revision: str | None = None,
    layer: int | None = None,
    pooling: str | None = None,
    cross: bool = False,
) -> Model:
    """Pin a model to a commit of the hub, or to a checksum of its folder. Only a first use needs the network."""
    if pooling not in (None, *POOLINGS):
        raise InputError(f"unknown pooling {pooling!r}: choose one of {', '.join(POOLINGS)}")
    # At the input, the first token is the same for every text.
    name, pooling = canonical_name(name), pooling or ("mean" if layer == 0 else None)
    if Path(name).is_absolute():
        found = _checksum(Path(name))
        if revision not in (None, found):
            raise InputError(
                f"the model in {name} is now {found}, but the vectors were made with {revision}: "
                "put that model back, or index again with --rebuild"
            )
        revision = found
    elif not re.fullmatch(r"[0-9a-f]{40}", revision or ""):
        revision = _commit(name, revision)
    return Model(name, str(revision), layer, pooling, cross)


def prefixes(name: str, prompts: Mapping[str, str]) -> tuple[str, str]:
    """What goes before a query and before a passage."""
    query = prompts.get("query") or ""
    passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or ""
    if query or passage:
        return query, passage
    known = (pair for pattern, pair in _PREFIXES.items() if re.search(pattern, Path(name).name.lower()))
    return next(known, ("", ""))


def _checksum(folder: Path) -> str:
    if not any((folder / name).is_file() for name in ("config.json", "modules.json")):
        raise InputError(f"{folder} has no config.json or modules.json: give the folder that a model was saved to")
    digest = xxhash.xxh3_64()
    for path in sorted([*folder.glob("*"), *folder.glob("[0-9]*_*/*")]):
        if path.suffix in (".json", ".safetensors", ".bin", ".txt", ".model") and path.stat().st_size:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                digest.update(data)
    return digest.hexdigest()


def _commit(name: str, revision: str | None) -> str:
    hub = require("huggingface_hub", "dense")
    files = ("config.json", "modules.json")
    for file in files:
        if isinstance(path := hub.try_to_load_from_cache(name, file, revision=revision), str):
            return Path(path).parent.name
    for file in files:
        try:
            return Path(hub.hf_hub_download(name, file, revision=revision)).parent.name
        except (OSError, ValueError) as error:
            cause = error
    raise InputError(
        f"can't download the model {name!r} ({type(cause).__name__}): check its name and the network, or give a folder"
    ) from cause
