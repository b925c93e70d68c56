"""Cheap vectors from real text, for benchmarks that time search and not encoding.

A word's vector is the sum of its tokens' input embeddings in the English model. A text's vector is the sum of its
words' vectors, each weighted by its idf, at length 1. They cluster less than an encoder's, which makes recall harder.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy.sparse import csr_array
from tokenizers import Tokenizer

from bench.timing import DATA, records
from buscador import Index
from buscador.cache import cache_folder
from buscador.dense.encoder import unit_rows
from buscador.dense.models import ENGLISH
from buscador.evaluation import read_topics

FOLDER = cache_folder() / "bench"


def read_texts(corpus: Path, count: int) -> list[str]:
    return [each["text"] for each in records(corpus, count)]


def bag_vectors(texts: list[str]) -> np.ndarray:
    words = pc.ascii_split_whitespace(pc.ascii_lower(pa.array(texts, pa.large_string())))
    coded = words.flatten().dictionary_encode()
    codes, vocabulary = coded.indices.to_numpy(), [f" {word}" for word in coded.dictionary.to_pylist()]
    tokenizer = Tokenizer.from_file(hf_hub_download(ENGLISH, "tokenizer.json"))
    tokenizer.no_padding()
    tokens = [encoding.ids for encoding in tokenizer.encode_batch_fast(vocabulary, add_special_tokens=False)]
    with safe_open(hf_hub_download(ENGLISH, "model.safetensors"), "pt") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight").float().numpy()
    flat, ends = np.concatenate(tokens), np.cumsum([0, *map(len, tokens)])
    by_word = unit_rows(csr_array((np.ones(len(flat), np.float32), flat, ends), (len(tokens), len(table))) @ table)
    idf = np.log1p(len(texts) / np.bincount(codes)).astype(np.float32)
    return unit_rows(csr_array((idf[codes], codes, words.offsets.to_numpy()), (len(texts), len(tokens))) @ by_word)


def cached_vectors(corpus: Path, count: int, queries: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The vectors of the first `count` passages, and of the queries."""
    path = FOLDER / f"{corpus.stem}-{count}-{len(queries)}.npy"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        np.save(path, bag_vectors(read_texts(corpus, count) + queries))
    vectors = np.load(path, mmap_mode="r")
    return vectors[: -len(queries)], np.array(vectors[-len(queries) :])


def questions(count: int) -> list[str]:
    return list(read_topics(DATA / "queries" / "questions.tsv").values())[:count]


def vector_table(texts: list[str], vectors: np.ndarray) -> pa.Table:
    """Ids are padded numbers, so that they sort as the rows do."""
    lists = pa.FixedSizeListArray.from_arrays(pa.array(vectors.reshape(-1)), vectors.shape[1])
    return pa.table({"id": [f"{n:08}" for n in range(len(texts))], "text": texts, "vector": lists})


def kept_index(name: str, corpus: Path, vectors: np.ndarray, **settings: Any) -> Path:
    """An index of the corpus with these vectors, built on first use."""
    path = FOLDER / f"{name}-{corpus.stem}-{len(vectors)}"
    index = Index.open(path) if (path / "buscador.json").exists() else Index.create(path, lang="en", **settings)
    if not len(index):
        index.add(vector_table(read_texts(corpus, len(vectors)), vectors))
    return path
