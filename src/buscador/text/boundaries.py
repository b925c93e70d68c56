"""Places where a text can be cut: between words, after sentences, and where the topic changes."""

import re
import zlib
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

Embed = Callable[[Sequence[str]], np.ndarray]

# A stop that follows no initial or short title (J., Sr., Dra.) and precedes no number or small letter;
# a blank line; or a Chinese or Japanese stop.
SENTENCE_END = re.compile(
    r"""[.!?…\n。！？](?:(?<=[。！？])[」』”]?\s*+|(?<=\n)[ \t\r]*\n\s*+"""
    r"""|(?<![\n。！？])(?<!\b[A-Z]\.)(?<!\b[DMS][rt]\.)(?<!\b[DMS]r[as]\.)["'»”’)\]]*+"""
    r"""(?:\s++(?![a-zà-ÿ0-9])|(?<=\s\.)\s++|[ \t\r]*\n\s*+))(?=\S)"""
)
_BLOCK = 3  # sentences compared on each side of a gap
_LEAST_CONTRAST = 0.1


def word_starts(texts: Sequence[str]) -> list[np.ndarray]:
    """The character offset of each word of each text. A Chinese or Japanese character counts as a word."""
    codes = np.frombuffer((" " + " ".join(texts)).encode("utf-32-le"), np.uint32)
    space = codes <= 32
    opens = space[:-1] > space[1:]
    if codes.max() >= 0x3000:
        opens |= (codes[1:] >= 0x3000) & (codes[1:] < 0xA000)
    starts = np.flatnonzero(opens)
    bases = np.cumsum([0, *(len(text) + 1 for text in texts)])
    edges = starts.searchsorted(bases).tolist()
    return [starts[low:high] - base for (low, high), base in zip(pairwise(edges), bases, strict=False)]


def topic_changes(text: str, embed: Embed) -> list[int]:
    """The ends of sentences where those before are like each other, and so are those after, but not across."""
    edges = [0, *(found.end() for found in SENTENCE_END.finditer(text)), len(text)]
    sentences = len(edges) - 1
    contrast = np.zeros(sentences + 1)
    for low in range(2, sentences - 1, 1024):
        base = max(low - _BLOCK, 0)
        vectors = embed([text[start:end] for start, end in pairwise(edges[base : low + 1024 + _BLOCK])])
        vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
        for gap in range(low, min(low + 1024, sentences - 1)):
            at = gap - base
            contrast[gap] = _contrast(vectors[max(at - _BLOCK, 0) : at], vectors[at : at + _BLOCK])
    peaks = np.flatnonzero(contrast >= _LEAST_CONTRAST).tolist()
    return [edges[gap] for gap in peaks if contrast[gap - 2 : gap + 3].argmax() == 2]


def _contrast(before: np.ndarray, after: np.ndarray) -> float:
    """How much of the distance between two blocks vanishes inside each. Any model's cosines give a like scale."""
    inside = np.concatenate([(block @ block.T)[np.triu_indices(len(block), 1)] for block in (before, after)]).mean()
    across = (before @ after.T).mean()
    return (inside - across) / max(1 - across, 1e-3)


def bags_of_words(texts: Sequence[str]) -> np.ndarray:
    """Hashed counts of the first five letters of each longer word: a text's topic, without a model."""
    vectors = np.zeros((len(texts), 1024), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w{4,}|[\u3040-\u9fff]", text.lower()):
            vector[zlib.crc32(word[:5].encode()) % len(vector)] += 1
    return vectors
