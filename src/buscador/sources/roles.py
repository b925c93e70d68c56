"""Which of a record's names hold its id, title and text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from buscador.errors import InputError
from buscador.formats.tables import name_key
from buscador.sources.options import ReadOptions

ID_NAMES = ("id", "docno", "docid")
TITLE_NAMES = ("title", "titulo", "headline", "titular")
_WHOLE_TEXT = ("text", "texto", "contents", "content", "contenido", "pagecontent", "passage")
_PART_OF_TEXT = ("abstract", "summary", "resumen", "description", "descripcion", "body", "cuerpo")
TEXT_NAMES = _WHOLE_TEXT + _PART_OF_TEXT


@dataclass(frozen=True)
class Roles:
    id: str | None
    title: str | None
    texts: tuple[str, ...]
    """Empty if no name is known as text. Every string among the fields is searched then."""
    fields: tuple[str, ...]

    def describe(self) -> str:
        identifier = f"id from {self.id!r}" if self.id else "no id column, so rows are numbered (see --id-field)"
        title = f", title from {self.title!r}" if self.title else ""
        text = ", ".join(map(repr, self.texts)) or "every column of words (see --text-field)"
        return f"{identifier}{title}, text from {text}"


def named(options: ReadOptions) -> list[str]:
    """The names that the user asked for."""
    return [name for name in (options.id_field, options.title_field, *options.text_fields) if name]


def find_name(wanted: str, names: Sequence[str]) -> str | None:
    """The exact name, or else the first that differs only in letter case, accents or punctuation."""
    key = name_key(wanted)
    return wanted if wanted in names else next((name for name in names if key and name_key(name) == key), None)


def require_names(wanted: Iterable[str], names: Sequence[str], where: str) -> None:
    for name in wanted:
        if find_name(name, names) is None:
            raise InputError(f"{where} has no field {name!r}: choose among {', '.join(names[:30])}")


@lru_cache(maxsize=4096)
def choose_roles(names: tuple[str, ...], options: ReadOptions) -> Roles:
    def found(wanted: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, (find_name(name, names) for name in wanted))))

    asked = found(named(options))
    ids = found([options.id_field]) if options.id_field else found(ID_NAMES)
    titles = found([options.title_field]) if options.title_field else [n for n in found(TITLE_NAMES) if n not in asked]
    whole, parts = ([name for name in found(known) if name not in asked] for known in (_WHOLE_TEXT, _PART_OF_TEXT))
    texts = found(options.text_fields) if options.text_fields else whole[:1] or parts
    taken = {*ids[:1], *titles[:1], *texts}
    return Roles(
        ids[0] if ids else None,
        titles[0] if titles else None,
        tuple(texts),
        tuple(name for name in names if name not in taken),
    )
