"""A PyTerrier transformer."""

from typing import Any

import numpy as np

from buscador.errors import require
from buscador.integrations.retrieval import IndexOrPath, Retrieval
from buscador.search.options import checked

require("pyterrier", "pyterrier")

import pandas as pd
import pyterrier as pt


class BuscadorRetriever(pt.Transformer):
    """`BuscadorRetriever("indexes/docs", num_results=1000)`, with any search option. It ranks documents.

    Given queries, it retrieves. Given results, it scores those documents, and drops any that don't match.
    `text=True` adds the columns `title` and `text`, for a reranker.
    """

    def __init__(self, index: IndexOrPath, num_results: int = 1000, text: bool = False, **options: Any) -> None:
        self.num_results, self.text = options.pop("k", num_results), text
        self._retrieval, self._options = Retrieval(index), {"unit": "document", **checked(options)}

    def transform(self, inp: pd.DataFrame) -> pd.DataFrame:
        pt.validate.columns(inp, includes=["qid", "query"])
        first = inp.drop_duplicates("qid")
        topics = dict(zip(map(str, first["qid"]), first["query"], strict=True))
        if "docno" in inp or self.text:
            found, keys = self._one_by_one(topics, inp), ["qid", "docno"] if "docno" in inp else ["qid"]
        else:
            run, keys = self._retrieval.index.run(topics, self.num_results, **self._options), ["qid"]
            docnos = pd.Series(run.ids if isinstance(run.ids, list) else run.ids.to_pandas(), dtype=str)
            qids = np.repeat(np.array(run.topics, object), np.diff(run.offsets))
            found = pd.DataFrame({"qid": qids, "docno": docnos, "score": run.scores})
        found["rank"] = found.groupby("qid").cumcount()
        kept = inp.drop(columns=[name for name in found if name not in keys], errors="ignore").drop_duplicates(keys)
        as_text = dict.fromkeys(keys, str)
        return found.astype(as_text).merge(kept.astype(as_text), on=keys, how="left")

    def _one_by_one(self, topics: dict[str, str], inp: pd.DataFrame) -> pd.DataFrame:
        given = inp["docno"].astype(str).groupby(inp["qid"].astype(str)).agg(list) if "docno" in inp else {}
        rows = []
        for qid, query in topics.items():
            asked = {"k": len(given[qid]), "filter": {"id": given[qid]}} if qid in given else {"k": self.num_results}
            for hit in self._retrieval.search(query, self._options, **asked):
                rows.append((qid, hit.id, hit.score, *((hit.title, hit.text) if self.text else ())))
        return pd.DataFrame(rows, columns=["qid", "docno", "score", *["title", "text"] * self.text])

    def __repr__(self) -> str:
        return f"Buscador({self._options.get('rank', self._retrieval.index.engine.defaults['rank'])})"
