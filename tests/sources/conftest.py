import json
from dataclasses import dataclass

import pytest

from buscador.sources.listing import list_files
from buscador.sources.options import ReadOptions, Report
from buscador.sources.raw import from_raw
from buscador.sources.reading import read_files
from buscador.sources.records import read_records


@dataclass
class Read:
    batches: list
    report: Report | None = None

    @property
    def documents(self):
        documents = []
        for batch in self.batches:
            batch.validate(full=True)
            for row in batch.to_pylist():
                fields = {name[6:]: from_raw(raw) for name, raw in row.items() if name.startswith("field:") and raw}
                own = {name: value for name, value in row.items() if not name.startswith("field:")}
                documents.append(own | {"fields": fields, "layout": json.loads(row["layout"] or "{}")})
        return documents

    def __getitem__(self, names):
        """One column, or rows of several."""
        if isinstance(names, str):
            return [document[names] for document in self.documents]
        return [tuple(document[name] for name in names) for document in self.documents]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def read():
    def read(source, **options):
        report = Report()
        files = list_files(source, format=options.get("format")).files
        return Read(list(read_files(source, files, ReadOptions(**options), report)), report)

    return read


@pytest.fixture(scope="session")
def add():
    return lambda records, **options: Read(list(read_records(records, ReadOptions(**options))))
