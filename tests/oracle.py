"""Slow, obvious search, written from the formulas. It shares only the stemmer with the engine."""

import math
import random
import re
from collections import Counter

import pytest

from buscador.text.analysis import fold, language, stop_term

SPANISH = language("es")
COMMON = "de la el y máquina máquinas venta ventas compra compras comprar libro libros usado usada usados luz luces"
VERB = "vendo vendes vende vendemos venden vendió vendía vendían vender vendido vendida vendidos vendiendo"
WORDS = [*COMMON.split(), *VERB.split(), *(f"p{n}x" for n in range(150))]
WEIGHTS = [1 / (rank + 1) for rank in range(len(WORDS))]


def random_text(rng, most=30):
    return " ".join(rng.choices(WORDS, WEIGHTS, k=rng.randint(0, most)))


def random_documents(seed, count):
    """Skewed words, many ties, ids that share long prefixes, and a few long texts."""
    rng = random.Random(seed)
    return [
        {
            "id": rng.choice(["", "d", "informes/2024/ñandú-"]) + str(number),
            "title": random_text(rng, 3) if rng.random() < 0.3 else "",
            "text": random_text(rng, rng.choice([2, 8, 30, 30, 30, 300])),
            "year": rng.randint(2000, 2009),
        }
        for number in rng.sample(range(10 * count), count)
    ]


def forms(text):
    return [fold(word) for word in re.findall(r"[^\W_]+", text.lower())]


def terms(text):
    return [SPANISH.term(form) for form in forms(text)]


class Oracle:
    def __init__(self, documents):
        self.documents = {each["id"]: each for each in documents}
        self.zones = {i: (terms(d.get("title", "")), terms(d["text"])) for i, d in self.documents.items()}
        self.forms = {i: set(forms(f"{d.get('title', '')} {d['text']}")) for i, d in self.documents.items()}
        self.raw = {i: Counter(title + text) for i, (title, text) in self.zones.items()}
        self.tf = {i: Counter(2 * title + text) for i, (title, text) in self.zones.items()}
        self.length = {i: sum(n for term, n in tf.items() if not stop_term(term)) for i, tf in self.tf.items()}
        self.df = Counter(term for tf in self.tf.values() for term in tf)
        self.form_df = Counter(form for own in self.forms.values() for form in own)

    def searched(self, text):
        typed = forms(text)
        return [form for form in typed if form not in SPANISH.stop_words] or typed

    def having(self, word):
        return {i for i, tf in self.tf.items() if terms(word)[0] in tf}

    def having_phrase(self, text, slop=0, zones=(0, 1)):
        wanted = terms(text)

        def holds(own):
            if not slop:
                return any(own[at : at + len(wanted)] == wanted for at in range(len(own)))
            return any(Counter(wanted) <= Counter(own[at : at + len(wanted) + slop]) for at in range(len(own)))

        return {i for i, own in self.zones.items() if any(holds(own[zone]) for zone in zones)}

    def matching(self, text):
        return set().union(*map(self.having, self.searched(text)))

    def bm25(self, text, ids, k1=1.2, b=0.75):
        count, average = len(self.tf), sum(self.length.values()) / max(len(self.tf), 1) or 1

        def idf(df):
            return math.log(1 + (count - df + 0.5) / (df + 0.5))

        def score(i, form):
            tf = self.tf[i][term := SPANISH.term(form)]
            weight = 0.8 * idf(self.df[term]) + 0.2 * idf(self.form_df[form]) * (form in self.forms[i])
            return tf and weight * tf / (tf + k1 * (1 - b + b * self.length[i] / average))

        return {i: sum(score(i, form) for form in self.searched(text)) for i in ids}

    def tfidf(self, text, ids, sublinear=False):
        def unit(counts):
            weights = {
                term: (1 + math.log10(tf) if sublinear else tf) * math.log10(len(self.tf) / self.df[term])
                for term, tf in counts.items()
                if self.df[term] and not stop_term(term)
            }
            return {term: weight / (math.hypot(*weights.values()) or 1) for term, weight in weights.items()}

        query = unit(Counter(map(SPANISH.term, self.searched(text))))
        return {i: sum(weight * query.get(term, 0) for term, weight in unit(self.raw[i]).items()) for i in ids}

    def ql(self, text, ids, mu=300):
        known = [form for form in self.searched(text) if self.df[SPANISH.term(form)]]
        total = max(sum(self.length.values()), 1)
        shares = {form: sum(tf[SPANISH.term(form)] for tf in self.tf.values()) / total for form in known}

        def score(i, form):
            tf = self.tf[i][SPANISH.term(form)] * (1 if form in self.forms[i] else 0.8)
            return math.log(1 + tf / (mu * shares[form])) + math.log(mu / (self.length[i] + mu))

        return {i: sum(score(i, form) for form in known) for i in ids}


def assert_ranking(hits, expected):
    """The same documents and scores, in trec_eval's order."""
    assert dict(zip(hits.ids, hits.scores, strict=True)) == pytest.approx(expected, rel=2e-6, abs=5e-6)
    assert len(hits) == len(expected)
    order = [(score, each.encode()) for score, each in zip(hits.scores, hits.ids, strict=True)]
    assert order == sorted(order, reverse=True)


def listed(hits):
    return list(zip(hits.ids, hits.scores.tolist(), strict=True))
