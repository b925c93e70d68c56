"""What a write may use. None of it changes the index that results."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from buscador.sources.listing import SourceFile
from buscador.sources.options import ReadOptions, Report
from buscador.storage.segment import Segment

if TYPE_CHECKING:
    import pyarrow as pa

    from buscador.indexing.writer import Writer


class Workers(Protocol):
    """Other processes that build a writer's segments."""

    def read(
        self, writer: "Writer", source: Path, name: str, files: list[SourceFile], options: ReadOptions, report: Report
    ) -> list[Segment]: ...

    def build(self, writer: "Writer", tables: Iterable["pa.Table"]) -> list[Segment]: ...


@dataclass(frozen=True)
class Means:
    """`advance` hears of finished documents."""

    threads: int | None = None
    device: str | None = None
    encoder: Any = None
    advance: Callable[[int], object] = int
    workers: Workers | None = None
