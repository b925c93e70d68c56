"""Finds ids that several documents share, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from buscador.storage.ids import id_digests
from buscador.storage.segment import Segment

DIGESTS_AT_ONCE = 1 << 24


def repeated_ids(
    segments: Sequence[Segment], live: Callable[[Segment], np.ndarray]
) -> Iterator[list[tuple[Segment, int]]]:
    """The live documents of each id that has several. Each pass sorts one share of the ids' digests."""
    passes = -(-sum(segment.documents for segment in segments) // DIGESTS_AT_ONCE)
    for share in range(passes):
        each = (id_digests(segment.ids)[live(segment)] for segment in segments)
        digests = np.concatenate([own[(own >> 32) % passes == share] if passes > 1 else own for own in each])
        digests.sort()
        for digest in digests[1:][digests[1:] == digests[:-1]]:
            holders: dict[str, list[tuple[Segment, int]]] = {}
            for segment in segments:
                for document in np.flatnonzero((id_digests(segment.ids) == digest) & live(segment)).tolist():
                    holders.setdefault(segment.ids.at(document), []).append((segment, document))
            yield from (documents for documents in holders.values() if len(documents) > 1)
