"""Fuzz the query syntax, through to the kernels: python -m tests.fuzz.query -max_total_time=600 (needs atheris)."""

import inspect
import sys
import tempfile

from buscador import Index, InputError

PIECES = [
    *'( ) " « » “ [ ] { } + - * ~ ~1 ~9 : < >= \\ \0 \ud800 ñ \u0301 東 東京 1 2020 2020-01-01 1e999'.split(" "),
    *[" ", " ", " ", " AND ", " OR ", "NOT ", " TO ", "year:", "day:", "tags:", "title:", "id:", "file:"],
    *["venta", "venta ", "de ", "libro ", "ano", '"venta de libros"'],
]


def sample_index(path):
    index = Index.create(path)
    index.add(
        [
            {"id": "1", "title": "Venta", "text": "venta de libros del año", "year": 2020, "day": "2020-01-01"},
            {"id": "2", "text": "the sale of the books 東京都", "tags": ["venta", "1"]},
        ]
    )
    index.add([{"id": "3", "text": "libro de libro"}, {"id": "4", "text": ""}])
    index.delete("4")
    return index


def ask(index, text):
    """Whether strict boolean search finds anything. What a person types never fails, short of a limit."""
    try:
        hits = index.search(text, syntax="auto", rank=("bm25", "tfidf", "ql")[len(text) % 3], explain=True)
        assert len([hit.to_dict() for hit in hits]) == hits.total
        assert hits.suggestion != text
    except InputError as error:
        assert type(error).__name__ == "LimitError", (text, error)
    try:
        ids = index.search(text, rank="boolean").ids
        assert not text.strip() or ids == index.search("*", rank="boolean", filter=text).ids, text
        return bool(ids)
    except InputError:
        return False


def main():
    import atheris

    from buscador.lexical import plan
    from buscador.query import parser, tree

    # Kernels can't be instrumented, since numba reads their bytecode.
    for owner in (parser, parser._Parser, tree, plan, plan._Planner):
        for function in filter(inspect.isfunction, vars(owner).values()):
            if function.__module__ in (parser.__name__, tree.__name__, plan.__name__):
                atheris.instrument_func(function)
    with tempfile.TemporaryDirectory() as folder:
        index = sample_index(f"{folder}/index")

        def one(data):
            ask(index, "".join(PIECES[byte % len(PIECES)] if byte > 127 else chr(byte) for byte in data))

        atheris.Setup(sys.argv, one)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
