"""Fuzz the reader of topics, qrels or runs; anything but an `InputError` is a failure. Needs `pip install atheris`.

python -m tests.fuzz.topics topics -max_total_time=600
"""

import sys

import atheris

from tests.fuzz.files import fuzz_files

with atheris.instrument_imports(include=["buscador"]):
    from buscador import evaluation
    from buscador.evaluation import run_reader
    from buscador.formats import sgml, smart, tables  # noqa: F401 (Imported here to be instrumented.)

SEEDS = {
    "topics": [
        "<top>\n<num> Number: 051\n<title> Topic: año &amp; día\n<desc> Description:\nb\n</top>",
        '<topics><topic number="1"><query><![CDATA[a]]></query><question>b</question></topic></topics>',
        ".I 001\n.T\na\n.W\nb\n.I 2\n.W\nc",
        '{"_id": 1, "text": "a", "metadata": {}}\n{"_id": "2", "text": "b"}',
        '{"1": "a", "2": {"title": "b"}}',
        '1\t"a ""b"""\n2\tc\n',
        'Temas;\nid;consulta\n1;"a;b"\n',
    ],
    "qrels": [
        "# c\n1 0 a%20b 1\n1 Q0 007 -1\n",
        "01 0046\t0\t0.0\n",
        "1 184 2\n1 29 4\n1 3 -1",
        "query-id\tcorpus-id\tscore\n1\ta b\t0,5\n",
        "1;0;a;1\n",
        '{"1": {"a": 1}}',
        '[{"qid": 1, "docno": 7, "label": 2}]',
    ],
    "run": ["1 Q0 a%20b 1 2.5 x\n2\tQ0\tb\t1\t-1e3\tx more\n#\n1  Q0 c 2 2.5 x\n", '{"1": {"a": 1.5}, "2": {}}'],
}


def check_topics(path):
    assert all(topic and isinstance(text, str) for topic, text in evaluation.read_topics(path).items())


def check_qrels(path):
    qrels = evaluation.read_qrels(path)
    run = {topic: {**grades, "7": 0.5} for topic, grades in qrels.items()}
    assert all(0 <= mean <= 1 for mean in evaluation.evaluate(qrels, run).mean.values())


def check_run(path):
    """The reader of large files agrees with that of small ones."""
    run_reader.BLOCK_BYTES = 1 << 20
    small = evaluation.read_run(path)
    run_reader.BLOCK_BYTES = 32
    if path.read_bytes().isascii() and not evaluation.records.is_json(path.read_text()):
        assert evaluation.read_run(path) == small


def main(kind, *arguments):
    fuzz_files([{"topics": check_topics, "qrels": check_qrels, "run": check_run}[kind]], SEEDS[kind], arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
