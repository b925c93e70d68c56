"""Tells each document's language among an index's candidates.

Stop words that belong to one candidate settle most documents at no cost, since the words are already numbered.
CLD2 reads the rest, and a text too short to tell gets the first candidate.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pycld2

from buscador.kernels import I32, I64, U8, U32, kernel
from buscador.text.analysis import language
from buscador.text.interning import Tokens

LEAST_WORDS = 3
SAMPLE_CHARACTERS = 1000


@kernel
def _count_votes(numbers: U32, firsts: I64, owners: U8, width: int, votes: I32) -> None:
    for string in range(len(firsts) - 1):
        row = votes[string * width :]
        for number in numbers[firsts[string] : firsts[string + 1]]:
            row[owners[number]] += 1


def stop_word_owners(codes: Sequence[str]) -> dict[str, int]:
    """For each stop word, the one candidate that has it, from 1, or 0 if several do."""
    owners: dict[str, int] = {}
    for at, code in enumerate(codes, 1):
        # Single letters are as often initials and variables.
        owners |= {word: 0 if word in owners else at for word in language(code).stop_words if len(word) > 1}
    return owners


def detect_languages(
    codes: Sequence[str], tokens: Tokens, owners: np.ndarray, text_of: Callable[[int], str]
) -> np.ndarray:
    """Each document's place in `codes`. `tokens` holds all the titles, then all the bodies; `owners` is by word."""
    documents = (len(tokens.firsts) - 1) // 2
    if len(codes) == 1:
        return np.zeros(documents, np.uint8)
    counts = np.zeros((2, documents, len(codes) + 1), np.int32)
    _count_votes(tokens.numbers, tokens.firsts, owners, len(codes) + 1, counts.reshape(-1))
    counts = counts[0] + counts[1]
    votes = counts[:, 1:]
    chosen, lead = votes.argmax(1).astype(np.uint8), votes.max(1)
    # A candidate without a stop list can't be voted for.
    clear = (lead > 3 * (votes.sum(1) - lead)) & all(language(code).stop_words for code in codes)
    for document in np.flatnonzero(~clear & (counts.sum(1) >= LEAST_WORDS)).tolist():
        sample = text_of(document)[:SAMPLE_CHARACTERS]
        if not sample.isprintable():
            sample = "".join(each if each.isprintable() else " " for each in sample)
        guesses = pycld2.detect(sample, isPlainText=True, bestEffort=True, hintLanguageHTTPHeaders=",".join(codes))[2]
        known = [codes.index(guess[1][:2]) for guess in guesses if guess[1].partition("-")[0] in codes]
        if known:
            chosen[document] = known[0]
    return chosen
