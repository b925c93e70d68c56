"""Reading sources and filtering on fields, on one core: python -m bench.sources CORPUS.jsonl"""

import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pyarrow as pa

from buscador.sources.fields import settle_types
from buscador.sources.listing import list_files
from buscador.sources.options import ReadOptions, Report
from buscador.sources.reading import read_files
from buscador.sources.records import read_records
from buscador.storage.fields import Fields, build_fields


def show(name, work, calls=1):
    seconds = min(timeit.repeat(work, number=calls, repeat=3)) / calls
    print(f"{name:50}{seconds * 1000:12.3f} ms")


def read(source):
    return sum(map(len, read_files(source, list_files(source).files, ReadOptions(), Report())))


def time_files(corpus):
    show(corpus.name, lambda: read(corpus))
    with tempfile.TemporaryDirectory() as name:
        for number in range(10_000):
            Path(name, f"{number}.txt").write_text("Compra de máquinas. " * 50, encoding="utf-8")
        show("10,000 text files, listed", lambda: list_files(Path(name)))
        show("10,000 text files, listed and read", lambda: read(Path(name)))


def time_records():
    records = [{"id": f"d{number}", "text": "some words " * 33} for number in range(1_000_000)]
    show("one record", lambda: list(read_records(records[:1])), 1000)
    show("a million records", lambda: sum(map(len, read_records(records))))


def time_fields():
    prices = np.random.default_rng(0).random(65_536).tolist()
    records = [{"id": n, "text": "", "tenant": f"t{n % 100}", "price": price} for n, price in enumerate(prices)]
    table = pa.concat_tables(read_records(records))
    types, arrays = settle_types(table, {}, {}, Report(), ""), build_fields(table)
    fields = Fields(arrays, types, len(table))
    show("65,536 documents: types and part", lambda: (settle_types(table, {}, {}, Report(), ""), build_fields(table)))
    show("  equality among 100 values, first use", lambda: Fields(arrays, types, len(table)).equal("tenant", "t7"))
    show("  equality among 100 values", lambda: fields.equal("tenant", "t7"), 1000)
    bounds = ("price", "0.25", "0.5", True, True)
    show("  range of distinct values, first use", lambda: Fields(arrays, types, len(table)).between(*bounds))
    show("  range of distinct values", lambda: fields.between(*bounds), 1000)
    show("  one document's fields", lambda: fields.row(7), 1000)


if __name__ == "__main__":
    time_files(Path(sys.argv[1]))
    time_records()
    time_fields()
