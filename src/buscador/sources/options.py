"""How to read a source, and what there is to tell afterwards."""

from dataclasses import dataclass, field

from buscador.errors import InputError

FORMATS = ("text", "markdown", "html", "pdf", "docx", "csv", "tsv", "xlsx", "json", "jsonl", "parquet", "trec", "smart")
_ALIASES = {"txt": "text", "md": "markdown", "ndjson": "jsonl", "sgml": "trec"}


@dataclass(frozen=True)
class ReadOptions:
    """What is left out is found from each file. `ReadOptions(**json_of(asdict(options)))` equals `options`."""

    format: str | None = None
    id_field: str | None = None
    text_fields: tuple[str, ...] = ()
    title_field: str | None = None
    id_prefix: str = ""
    encoding: str | None = None

    def __post_init__(self) -> None:
        names = self.text_fields or ()
        object.__setattr__(self, "text_fields", (names,) if isinstance(names, str) else tuple(names))
        object.__setattr__(self, "id_prefix", self.id_prefix or "")
        if self.format is not None:
            object.__setattr__(self, "format", _ALIASES.get(self.format.lower(), self.format.lower()))
            if self.format not in FORMATS:
                raise InputError(f"unknown format {self.format!r}: use one of {', '.join(FORMATS)}")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(f"unknown encoding {self.encoding!r}: use a name such as utf-8 or cp1252") from error


@dataclass
class Report:
    """Filled in while reading. Files go by their name inside the source."""

    notices: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """Files that were left out or gave no text, and why."""
    failed: dict[str, str] = field(default_factory=dict)
    """Files that could not be read, and the cause. Any rows that they gave are to be discarded."""
    _topics: dict[object, str] = field(default_factory=dict, repr=False)

    def notice(self, message: str, topic: object = None) -> None:
        """Add a notice, unless there is one on the same topic."""
        topic = message if topic is None else topic
        if topic not in self._topics:
            self._topics[topic] = message
            self.notices.append(message)

    def mentions(self, topic: object) -> bool:
        return topic in self._topics

    def withdraw(self, topic: object) -> None:
        if topic in self._topics:
            self.notices.remove(self._topics.pop(topic))
