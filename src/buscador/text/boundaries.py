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
_LEAST_DEPTH = 0.1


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
    """TextTiling: the ends of sentences where the likeness of what precedes and what follows has a deep valley."""
    edges = [0, *(found.end() for found in SENTENCE_END.finditer(text)), len(text)]
    if len(edges) < 5:
        return []
    likeness = []
    for low in range(1, len(edges) - 1, 1024):
        base = max(low - _BLOCK, 0)
        vectors = embed([text[start:end] for start, end in pairwise(edges[base : low + 1024 + _BLOCK])])
        for gap in range(low - base, min(low + 1024, len(edges) - 1) - base):
            left, right = vectors[max(gap - _BLOCK, 0) : gap].sum(0), vectors[gap : gap + _BLOCK].sum(0)
            likeness.append(float(left @ right / (np.linalg.norm(left) * np.linalg.norm(right) or 1)))
    changes = []
    for gap in range(1, len(likeness) - 1):
        before, after = likeness[max(gap - _BLOCK, 0) : gap], likeness[gap + 1 : gap + 1 + _BLOCK]
        lowest = likeness[gap] < min(before) and likeness[gap] <= min(after)
        if lowest and (max(before) + max(after)) / 2 - likeness[gap] >= _LEAST_DEPTH:
            changes.append(edges[gap + 1])
    return changes


def bags_of_words(texts: Sequence[str]) -> np.ndarray:
    """Hashed counts of the first five letters of each longer word: a text's topic, without a model."""
    vectors = np.zeros((len(texts), 1024), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w{4,}|[\u3040-\u9fff]", text.lower()):
            vector[zlib.crc32(word[:5].encode()) % len(vector)] += 1
    return vectors
