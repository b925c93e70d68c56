"""What an index holds: its sizes and settings, a word's postings, and the terms that a text becomes."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from buscador.search.engine import Engine
from buscador.storage.snapshot import Snapshot
from buscador.text.analysis import fold, language, query_forms, stop_term
from buscador.text.tokenizer import locate_words


def describe(snapshot: Snapshot) -> dict[str, Any]:
    manifest, sizes = snapshot.manifest, dict[str, int]()
    for segment in snapshot.segments:
        for kind in segment.entry.parts:
            sizes[kind] = sizes.get(kind, 0) + sum(array.nbytes for array in segment.part(kind).values())
    return {
        "path": str(snapshot.folder),
        "format": manifest.format,
        "commit": manifest.commit,
        "documents": snapshot.documents,
        "passages": sum(int(np.diff(each.passages.first)[each.live].sum()) for each in snapshot.segments),
        "deleted": sum(entry.deleted for entry in manifest.segments),
        "segments": len(manifest.segments),
        "bytes": sum(file.size for file in manifest.files.values()),
        "part_bytes": sizes,
        "fields": manifest.fields,
        "sources": [os.path.normpath(snapshot.folder.resolve() / name) for name in manifest.sources],
        "defaults": manifest.defaults,
        **manifest.settings,
    }


def postings(engine: Engine, text: str, limit: int | None) -> list[dict[str, Any]]:
    """For each term of a text, its df, and its frequency in each of the first `limit` documents by id."""
    lexicon, found = engine.documents.lexicon, []
    keys = {each.term(form): each.key(form) for form in query_forms(text) for each in lexicon.languages}
    lines, lists = lexicon.look_up(list(keys.values()))
    for at, term in enumerate(keys):
        pairs: list[tuple[str, int]] = []
        for block, segment, entry in zip(lexicon.blocks, engine.snapshot.segments, lists[:, at], strict=True):
            if entry["count"]:
                documents, frequencies = block.postings(entry["term"])
                kept = np.flatnonzero(segment.live[documents])[:limit]
                pairs += zip(map(segment.ids.at, documents[kept].tolist()), frequencies[kept].tolist(), strict=True)
        df = int(lines[at]["df"])
        found.append({"term": term[3:], "language": term[:2], "df": df, "postings": dict(sorted(pairs)[:limit])})
    return found


def analyze(text: str, codes: Sequence[str]) -> list[dict[str, Any]]:
    """Each word of a text, as indexing would take it."""
    from buscador.storage.strings import Strings
    from buscador.text.dictionary import Dictionary
    from buscador.text.interning import tokenize

    tokens = tokenize(*Strings.from_list(["", text]))
    own = language(codes[Dictionary(codes).analyze(tokens, lambda _: text, None).languages[0]])
    words, spans = locate_words(text)
    found = []
    for form, (start, end) in zip(map(fold, words), spans.tolist(), strict=True):
        term = own.term(form)
        found.append(
            {"word": text[start:end], "form": form, "term": term[3:], "language": own.code, "stop": stop_term(term)}
        )
    return found
