"""Tells each document's language among an index's candidates.

Stop words that belong to one candidate settle most documents at no cost, since the words are already numbered.
CLD2 reads the rest, and a text too short to tell gets the first candidate.
"""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np
import pycld2

from buscador.kernels import I32, I64, U8, U32, kernel
from buscador.text.analysis import fold, language
from buscador.text.tokenizer import Tokens

LEAST_WORDS = 3
SAMPLE_CHARACTERS = 1000


@kernel
def _count_votes(numbers: U32, firsts: I64, owners: U8, width: int, votes: I32) -> None:
    for string in range(len(firsts) - 1):
        row = votes[string * width :]
        for number in numbers[firsts[string] : firsts[string + 1]]:
            row[owners[number]] += 1


def detect_languages(codes: Sequence[str], tokens: Tokens, text_of: Callable[[int], str]) -> np.ndarray:
    """Each document's position in `codes`. `tokens` holds all the titles, then all the bodies."""
    documents = (len(tokens.firsts) - 1) // 2
    if len(codes) == 1:
        return np.zeros(documents, np.uint8)
    lists = [language(code).stop_words for code in codes]
    owner_of: dict[str, int] = {}
    for at, stop_words in enumerate(lists, 1):
        # Single letters are as often initials and variables.
        owner_of |= {word: 0 if word in owner_of else at for word in stop_words if len(word) > 1}
    forms = [word if word.isascii() else fold(word) for word in tokens.words]
    owners = np.frombuffer(bytes(map(owner_of.get, forms, repeat(0))), np.uint8)
    counts = np.zeros((2, documents, len(codes) + 1), np.int32)
    _count_votes(tokens.numbers, tokens.firsts, owners, len(codes) + 1, counts.reshape(-1))
    counts = counts[0] + counts[1]
    votes = counts[:, 1:]
    chosen, lead = votes.argmax(1).astype(np.uint8), votes.max(1)
    # A candidate without a stop list can't be voted for.
    clear = (lead > 3 * (votes.sum(1) - lead)) & all(lists)
    for document in np.flatnonzero(~clear & (counts.sum(1) >= LEAST_WORDS)).tolist():
        sample = text_of(document)[:SAMPLE_CHARACTERS]
        if not sample.isprintable():
            sample = "".join(each if each.isprintable() else " " for each in sample)
        guesses = pycld2.detect(sample, isPlainText=True, bestEffort=True, hintLanguageHTTPHeaders=",".join(codes))[2]
        known = [codes.index(guess[1][:2]) for guess in guesses if guess[1].partition("-")[0] in codes]
        if known:
            chosen[document] = known[0]
    return chosen
