"""Any history of changes gives the results of a fresh build."""

import random
import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from buscador import Index
from buscador.search.options import LEXICAL_RANKS
from tests.oracle import listed, random_text

IDS = st.lists(st.integers(0, 40).map(str), max_size=15, unique=True)
ENDINGS = ["", "", " año", " ano", " the sons of the machine and their books", " son máquinas"]
QUERIES = ["venta de libros", "ano", "son machine", "de la", '"de la" OR compr*', "luz~ -venta year:[1 TO 2]"]


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.index, self.live = Index.create(self.folder / "index", passage_size=12), {}
        self.upsert(["0"], 0)

    @rule(ids=IDS, seed=st.integers())
    def upsert(self, ids, seed):
        rng = random.Random(seed)
        documents = [
            {"id": i, "title": random_text(rng, 1), "text": random_text(rng) + rng.choice(ENDINGS), "year": seed % 3}
            for i in ids
        ]
        self.index.add(documents)
        self.live |= {each["id"]: each for each in documents}

    @rule(ids=IDS)
    def delete(self, ids):
        assert self.index.delete(ids) == len([self.live.pop(i) for i in ids if i in self.live])

    @rule()
    def merge(self):
        self.index.merge()

    @rule()
    def reopen(self):
        self.index = Index.open(self.index.path)

    @invariant()
    def equals_a_fresh_build(self):
        assert len(self.index) == len(self.live)
        if not self.live:
            return
        fresh = Index.create(Path(tempfile.mkdtemp(dir=self.folder)), passage_size=12)
        fresh.add(self.live.values())
        for query in QUERIES:
            for options in ({"rank": rank, **more} for rank in LEXICAL_RANKS for more in ({}, {"unit": "passage"})):
                ours, theirs = (each.search(query, 20, syntax=True, **options) for each in (self.index, fresh))
                assert listed(ours) == listed(theirs), (query, options)
        assert listed(self.index.search("venta", expand=True)) == listed(fresh.search("venta", expand=True))

    def teardown(self):
        assert not self.index.check()
        shutil.rmtree(self.folder)


def test_any_history_equals_a_fresh_build(monkeypatch):
    for module in ("indexing.segments", "indexing.merging", "search.units"):
        monkeypatch.setattr(f"buscador.{module}.BLOCK_DOCUMENTS", 12)
    run_state_machine_as_test(History, settings=settings(max_examples=15, stateful_step_count=15))
