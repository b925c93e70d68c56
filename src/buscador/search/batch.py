"""Many queries at once, on several threads, into a run."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from buscador.errors import InputError
from buscador.evaluation.run import Run
from buscador.search.engine import Engine, is_simple
from buscador.search.lexical import LexicalQuery
from buscador.search.options import LEXICAL_RANKS, SearchOptions
from buscador.storage.strings import Strings

CHUNK_QUERIES = 64
CHUNK_HITS = 1 << 20


def run_topics(
    engine: Engine, topics: Mapping[str, str], options: SearchOptions, threads: int, advance: Callable[[int], object]
) -> Run:
    """Each thread analyses a chunk of topics, then gives up the GIL for one kernel call that runs them all."""
    allowed, items = engine.allowed(options), list(topics.items())
    in_one_call = is_simple(options) and options.unit == "document"

    def prepare(topic: str, text: str) -> LexicalQuery:
        try:
            return engine.prepare(text, options, allowed)
        except InputError as error:
            error.args = (f"topic {topic}: {error}",)
            raise

    def answer(chunk: list[tuple[str, str]]) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        queries = [prepare(*item) for item in chunk]
        if in_one_call:
            plans, first = [query.plan for query in queries], queries[0]
            addresses, scores, ends = engine.documents.top_each(plans, first.scorer, allowed, options.k)
            ids, scores = engine.snapshot.ids.column(addresses), first.ranking(addresses, scores).scores
        else:
            found = engine.answer(queries)
            ids, scores = (
                Strings.from_list([i for hits in found for i in hits.ids]),
                np.hstack([h.scores for h in found]),
            )
            ends = np.cumsum([*map(len, found)])
        advance(len(chunk))
        return ids.to_arrow(), scores, np.diff(ends, prepend=0)

    size = max(min(CHUNK_QUERIES, CHUNK_HITS // options.k, -(-len(items) // (2 * threads))), 1)
    chunks = [items[at : at + size] for at in range(0, len(items), size)]
    # Models use every core themselves.
    if threads > 1 and len(chunks) > 1 and options.rank in LEXICAL_RANKS and not options.rerank:
        with ThreadPoolExecutor(threads) as pool:
            answers = list(pool.map(answer, chunks))
    else:
        answers = [*map(answer, chunks)]
    ids, scores, sizes = zip(*answers, strict=True) if answers else ((), (np.empty(0),), ())
    offsets = np.concatenate([[0], *sizes]).cumsum()
    return Run.from_columns(
        [str(t) for t in topics], offsets, pa.chunked_array(ids, pa.string()), np.concatenate(scores), options.rank
    )
