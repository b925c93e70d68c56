"""Fuzz the SMART or the TREC reader; anything but an `InputError` is a failure. Needs `pip install atheris`.

python -m tests.fuzz.readers smart -max_total_time=600
"""

import sys

import atheris

from tests.fuzz.files import fuzz_files

with atheris.instrument_imports(include=["buscador"]):
    import buscador.sources.classic  # noqa: F401 (Imported here to be instrumented.)
    from buscador.formats.files import text_blocks
    from buscador.formats.sgml import sgml_blocks
    from buscador.sources.listing import list_files
    from buscador.sources.options import ReadOptions, Report
    from buscador.sources.reading import read_files

SEEDS = {
    "smart": [".I 1\n.T\nAño\n.A\nRuiz\n.A\nGil\n.W\ntext\n.B\nstray\n.K\nkey\n.X\n1 5 1\n.I 002\r\n.W \r\nmore"],
    "trec": [
        "<DOC>\n<DOCNO> a </DOCNO><DOCID>1</DOCID><HEADLINE><P>Año</P></HEADLINE>\n<TEXT>&amp; &#241; &hyph;</DOC>\n",
        "<doc id='b'><html><head><title>t</title><script>x</script></head><!-- c --></html></doc>",
        '<top number="1">\n<num> Number: 051\n<title> Topic: a &#x41;\n<desc>\nb</top>',
    ],
}


def main(kind, *arguments):
    def documents(path):
        for batch in read_files(path, list_files(path).files, ReadOptions(format=kind), Report()):
            batch.validate(full=True)
            assert all(batch["id"].to_pylist())

    def topics(path):
        for block in sgml_blocks(text_blocks(path), "top", "input") if kind == "trec" else ():
            assert all(name == name.lower() for name in block.fields() | block.attributes())

    fuzz_files([documents, topics], SEEDS[kind], arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
