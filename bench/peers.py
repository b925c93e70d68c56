"""The lexical peers: how each indexes a corpus, and its fastest call from a query's text to ids and scores.

All get buscador's stop list, a Snowball stemmer and BM25 with k1 1.2 and b 0.75. Each is driven below its friendly
wrapper where that is faster. `python -m bench.peers NAME CORPUS FOLDER LANG THREADS` builds one index.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import Stemmer

from buscador.text.stop_words import STOP_WORDS

WORD = re.compile(r"\w+")
LANGUAGES = {"en": "english", "es": "spanish"}


def documents(corpus):
    with Path(corpus).open(encoding="utf-8") as lines:
        for line in lines:
            record = json.loads(line)
            yield record["id"], record["text"]


def analyzer(lang):
    stem, stop_words = Stemmer.Stemmer(lang).stemWords, STOP_WORDS[lang]
    return lambda text: stem([word for word in WORD.findall(text.lower()) if word not in stop_words])


def load_ids(folder):
    return np.array((folder / "ids.txt").read_text(encoding="utf-8").split("\n"), object)


class Bm25s:
    @staticmethod
    def build(corpus, folder, lang, threads):
        import bm25s

        ids, texts = zip(*documents(corpus), strict=True)
        words = {"stopwords": list(STOP_WORDS[lang]), "token_pattern": WORD.pattern, "stemmer": Stemmer.Stemmer(lang)}
        index = bm25s.BM25(k1=1.2, b=0.75, backend="numba")
        index.index(bm25s.tokenize(list(texts), show_progress=False, **words), show_progress=False)
        index.save(str(folder), show_progress=False)
        (folder / "ids.txt").write_text("\n".join(ids), encoding="utf-8")

    def __init__(self, folder, lang):
        import bm25s

        self.index, self.ids, self.analyze = bm25s.BM25.load(str(folder)), load_ids(folder), analyzer(lang)

    def searches(self, k):
        def search(text):
            terms = self.index.get_tokens_ids(self.analyze(text))
            if terms:
                found, scores = self.index.retrieve([terms], k=min(k, len(self.ids)), show_progress=False, n_threads=1)
                return self.ids[found[0]], scores[0]
            return [], []

        return {"bm25s": search}


class Tantivy:
    """It returns document addresses: reading ids from its store would only slow it down."""

    drops_stop_words = True

    @classmethod
    def _opened(cls, index, lang):
        from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

        steps = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
        steps = steps.filter(Filter.custom_stopword(list(STOP_WORDS[lang]))) if cls.drops_stop_words else steps
        index.register_tokenizer("words", steps.filter(Filter.stemmer(LANGUAGES[lang])).build())
        return index

    @classmethod
    def build(cls, corpus, folder, lang, threads):
        import tantivy

        schema = tantivy.SchemaBuilder().add_text_field("id", stored=True, tokenizer_name="raw")
        schema = schema.add_text_field("text", stored=True, tokenizer_name="words").build()
        writer = cls._opened(tantivy.Index(schema, str(folder)), lang).writer(256_000_000, threads)
        with Path(corpus).open(encoding="utf-8") as lines:
            for line in lines:
                writer.add_json(line)
        writer.commit()
        writer.wait_merging_threads()

    def __init__(self, folder, lang):
        import tantivy

        self.index = self._opened(tantivy.Index.open(str(folder)), lang)
        self.searcher = self.index.searcher()

    def searches(self, k, syntax=False):
        def search(text):
            query = self.index.parse_query_lenient(text if syntax else " ".join(WORD.findall(text.lower())), ["text"])[
                0
            ]
            return self.searcher.search(query, k, count=False).hits

        return {"tantivy" if self.drops_stop_words else "tantivy-all": search}


class TantivyAll(Tantivy):
    """With stop words indexed, as phrases and operands need to match what buscador's do."""

    drops_stop_words = False


class Pisa:
    """Its stemmer is English only, so other languages are stemmed for it. Its pandas wrapper is bypassed."""

    @staticmethod
    def build(corpus, folder, lang, threads):
        from pyterrier_pisa import PisaIndex

        analyze = analyzer(lang)
        prepare = str if lang == "en" else lambda text: " ".join(analyze(text))
        index = PisaIndex(str(folder), "text", "porter2" if lang == "en" else "none", threads=threads, overwrite=True)
        index.index({"docno": identifier, "text": prepare(text)} for identifier, text in documents(corpus))
        index.bm25(k1=1.2, b=0.75)  # Its first use compresses the postings.

    def __init__(self, folder, lang):
        import pyterrier_pisa

        self.retriever = pyterrier_pisa.PisaIndex(str(folder), stops="none").bm25(k1=1.2, b=0.75)
        self.retrieve, stop_words = pyterrier_pisa._pisathon.retrieve, STOP_WORDS[lang]
        self.analyze = analyzer(lang)
        if lang == "en":
            self.analyze = lambda text: [word for word in WORD.findall(text.lower()) if word not in stop_words]

    def searches(self, k):
        kinds = {"qidxs": np.int32, "docnos": object, "ranks": np.int32, "scores": np.float32}
        results = {f"result_{name}": np.empty(k, kind) for name, kind in kinds.items()}
        settings = {"k": k, "threads": 1, "query_weighted": 0, "pretokenised": False, **results}

        def search_with(algorithm):
            def search(text):
                size = self.retrieve(self.retriever._ctxt, algorithm, [(0, " ".join(self.analyze(text)))], **settings)
                return results["result_docnos"][:size], results["result_scores"][:size]

            return search

        return {f"PISA {name}": search_with(name) for name in ("maxscore", "block_max_wand", "block_max_maxscore")}


class ScikitLearn:
    """TF-IDF cosine: the query's row times the term-major matrix, which reads only its terms' postings."""

    @staticmethod
    def build(corpus, folder, lang, threads):
        import scipy.sparse
        from sklearn.feature_extraction.text import TfidfVectorizer

        ids, texts = zip(*documents(corpus), strict=True)
        vectorizer = TfidfVectorizer(analyzer=analyzer(lang), dtype=np.float32)
        scipy.sparse.save_npz(folder / "matrix.npz", vectorizer.fit_transform(texts).T.tocsr(), compressed=False)
        np.save(folder / "idf.npy", vectorizer.idf_)
        (folder / "terms.json").write_text(json.dumps(vectorizer.get_feature_names_out().tolist()))
        (folder / "ids.txt").write_text("\n".join(ids), encoding="utf-8")

    def __init__(self, folder, lang):
        import scipy.sparse
        from sklearn.feature_extraction.text import TfidfVectorizer

        terms = json.loads((folder / "terms.json").read_text())
        self.vectorizer = TfidfVectorizer(analyzer=analyzer(lang), vocabulary=terms, dtype=np.float32)
        self.vectorizer.idf_ = np.load(folder / "idf.npy")
        self.matrix, self.ids = scipy.sparse.load_npz(folder / "matrix.npz"), load_ids(folder)

    def searches(self, k):
        def search(text):
            row = self.vectorizer.transform([text]) @ self.matrix
            best = np.argpartition(-row.data, k)[:k] if row.nnz > k else np.arange(row.nnz)
            best = best[np.argsort(-row.data[best])]
            return self.ids[row.indices[best]], row.data[best]

        return {"scikit-learn": search}


PEERS = {"bm25s": Bm25s, "tantivy": Tantivy, "tantivy-all": TantivyAll, "pisa": Pisa, "sklearn": ScikitLearn}

if __name__ == "__main__":
    name, corpus, folder, lang, threads = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    PEERS[name].build(corpus, Path(folder), lang, int(threads))
