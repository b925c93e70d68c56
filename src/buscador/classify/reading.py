"""Examples from a table, or from one folder for each class."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from buscador.classify.examples import Examples, counted, listed
from buscador.classify.features import passage_words
from buscador.errors import InputError
from buscador.formats.files import FilePath, extension
from buscador.sources.batch import place
from buscador.sources.labelled import read_labelled
from buscador.sources.listing import list_files
from buscador.sources.options import ReadOptions, Report
from buscador.sources.raw import PREFIX
from buscador.sources.reading import read_files
from buscador.sources.roles import choose_roles, find_name


def read_examples(
    path: FilePath,
    label_field: str | None = None,
    text_fields: str | Sequence[str] = (),
    *,
    group: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Examples:
    """In a table, `label_field` defaults to `label`. The columns of one with no header are `column1` and so on."""
    source, options = Path(path), ReadOptions(format, text_fields=text_fields, encoding=encoding)  # type: ignore[arg-type]
    if source.is_dir():
        if label_field or group:
            raise InputError(
                f"{source} is a folder, whose subfolders are the classes: give no --label-field or --group"
            )
        return _of_folder(source, options)
    if not source.is_file() and (source.exists() or str(path) == "-"):
        raise InputError(f"{path} is a stream, and examples are read more than once: save them to a file")
    label_field = label_field or "label"
    names = options.text_fields or _text_fields(source, label_field, group, options)
    if find_name(label_field, names):
        raise InputError(f"{label_field!r} is the label, so it can't be part of the text: name another --text-field")
    found = read_labelled(source, names, label_field, format, encoding)
    groups = read_labelled(source, names, group, format, encoding).labels if group else ()
    unit = place(source.name, source.name, 1).rsplit(" ", 2)[1]
    notices = [notice for notice in found.notices if "label from" not in notice]
    notices += [f"{source}: text from {', '.join(map(repr, names))} (see --text-field)"] * (
        names not in (options.text_fields, ("text",))
    )
    return Examples(found.texts, found.labels, groups, [f"{unit} {row}" for row in found.rows], notices, names)


def _text_fields(source: Path, label_field: str, group: str | None, options: ReadOptions) -> tuple[str, ...]:
    """The title, and the text by its name or else the longest column. Any other column may give the label away."""
    format = options.format or ("tsv" if extension(source) == "txt" else None)
    only_label = ReadOptions(format, text_fields=(label_field,), title_field=label_field, encoding=options.encoding)
    sizes: Counter[str] = Counter()
    for batch in read_files(source, list_files(source).files, only_label, Report()):
        sizes.update({n.removeprefix(PREFIX): batch[n].nbytes for n in batch.column_names if n.startswith(PREFIX)})
        if sizes:
            break
    names = tuple(name for name in sizes if not (group and find_name(group, [name])))
    if not names:
        raise InputError(f"{source} has no rows, or all is blank but {label_field!r}: give a table that has texts")
    roles = choose_roles(names, ReadOptions())
    texts = roles.texts or (max(names, key=sizes.__getitem__),)
    return tuple(dict.fromkeys([roles.title, *texts] if roles.title else texts))


def _of_folder(source: Path, options: ReadOptions) -> Examples:
    listing, report = list_files(source, format=options.format), Report()
    files = [file for file in listing.files if "/" in file.name]
    texts: list[str] = []
    names: list[str] = []
    for batch in read_files(source, files, options, report):
        texts += map(passage_words, batch["title"].to_pylist(), batch["text"].to_pylist())
        names += batch["file"].to_pylist()
    for cause in (listing.failed | report.failed).values():
        raise InputError(cause)
    if not texts:
        raise InputError(f"{source} has no subfolder with texts: put each class's files in a folder named after it")
    skipped = {file.name: "in no class's folder" for file in listing.files if "/" not in file.name}
    skipped |= {name: why for name, why in (listing.skipped | report.skipped).items() if why != "hidden"}
    notice = f"Left out {counted(len(skipped), 'file')}: {listed([f'{name} ({why})' for name, why in skipped.items()])}"
    labels = [name.partition("/")[0] for name in names]
    return Examples(texts, labels, places=names, notices=[notice] * bool(skipped), text_fields=options.text_fields)
