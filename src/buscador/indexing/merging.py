"""Which segments to rebuild as one. A merge reads their stored documents, so it needs no code of its own."""

import math
from collections.abc import Sequence

from buscador.indexing.segments import SEGMENT_BYTES
from buscador.lexical.layout import BLOCK_DOCUMENTS
from buscador.storage.manifest import SegmentEntry

FAN_IN = 4
SMALLEST_TIER = 5
MOST_DELETED = 1 / 3


def _fullness(entry: SegmentEntry) -> float:
    whole = max(entry.documents / BLOCK_DOCUMENTS, entry.text_bytes / SEGMENT_BYTES)
    return whole * (1 - entry.deleted / entry.documents)


def next_merge(entries: Sequence[SegmentEntry], everything: bool = False) -> list[int]:
    """The places of some segments to merge, or none. With `everything`, all that aren't full and whole.

    Each tier's segments are a quarter the size of the one above, and four of them make one of those. So a document
    is rewritten at most five times, and the tiers below a quarter of a segment hold at most three each.
    """
    if everything:
        chosen = [at for at, entry in enumerate(entries) if entry.deleted or _fullness(entry) < 0.9]
        return chosen if len(chosen) > 1 or any(entry.deleted for entry in entries) else []
    tiers: dict[int, list[int]] = {}
    for at, entry in enumerate(entries):
        if entry.deleted > MOST_DELETED * entry.documents:
            return [at]
        tiers.setdefault(min(int(-math.log(_fullness(entry), FAN_IN)), SMALLEST_TIER), []).append(at)
    return next((tiers[tier] for tier in range(SMALLEST_TIER, 0, -1) if len(tiers.get(tier, ())) >= FAN_IN), [])
