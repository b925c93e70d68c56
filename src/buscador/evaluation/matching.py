"""Joining a run to its judgments, and noticing when the two name their topics or documents differently."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np

from buscador.errors import InputError
from buscador.evaluation.hits import Hits
from buscador.evaluation.ids import escape, is_number, unpadded
from buscador.evaluation.qrels import Qrels
from buscador.evaluation.run import Run

# With fewer topics than this, equal counts and different numbers may be chance.
_TELLING_TOPICS = 20


def examples(names: Collection[str]) -> str:
    return ", ".join([repr(name) for name, _ in zip(names, range(3), strict=False)] + ["..."] * (len(names) > 3))


def judged_names(qrels: Qrels, topics: Sequence[str]) -> tuple[list[str], list[str]]:
    """The name that the qrels have for each of a run's topics, and notices about it."""
    names = [unpadded(topic) for topic in topics] if qrels.smart else list(topics)
    if len(set(names)) < len(names):
        names = list(topics)
    missing, extra = qrels.keys() - names, [name for name in names if name not in qrels]
    if not missing or not extra:
        return names, []
    if padded := {unpadded(name) for name in missing} & set(map(unpadded, extra)):
        ours, theirs = ([name for name in side if unpadded(name) == min(padded)] for side in (missing, extra))
        raise InputError(
            f"the qrels have topic {examples(ours)} where the run has {examples(theirs)}: "
            "write the zeros the same way in both"
        )
    count = len(qrels)
    if _by_position(qrels, names, min(len(missing), len(extra))):
        in_order, last = sorted(names, key=int), max(map(int, names))
        if not qrels.smart or len(names) != count:
            raise InputError(
                f"the qrels seem to number topics by position, 1 to {count}, but the run's {len(names)} topics have "
                f"ids up to {last}: if so, make the run with `buscador run --by-position`"
            )
        position = {name: str(number) for number, name in enumerate(in_order, 1)}
        return [position[name] for name in names], [
            f"The qrels number topics by position, 1 to {count}, and the topics' own ids run to {last}: "
            "they are matched by position."
        ]
    if len(extra) == len(names):
        raise InputError(
            f"no topic is in both: the qrels have {examples(qrels)} and the run has {examples(topics)}; "
            "use the same topic ids in both"
        )
    return names, []


def _by_position(qrels: Qrels, names: list[str], unmatched: int) -> bool:
    """Whether the qrels count 1, 2, 3... where the topics have numbers with gaps, as in Cranfield."""
    count = len(qrels)
    if qrels.keys() != set(map(str, range(1, count + 1))) or not all(is_number(n) and len(n) < 10 for n in names):
        return False
    fits = len(names) <= count if qrels.smart else len(names) == count
    return qrels.cranfield or (fits and count >= _TELLING_TOPICS and count < 10 * unmatched < 10 * len(names))


def judged_topics(qrels: Qrels, topics: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The texts of the topics that have judgments, by the qrels' names for them, and notices about it."""
    names, notices = judged_names(qrels, list(topics))
    return {name: text for name, text in zip(names, topics.values(), strict=True) if name in qrels}, notices


def join(qrels: Qrels, run: Run, topics: Sequence[str]) -> tuple[Hits, Hits, list[str]]:
    """The hits of `run` and the ideal hits, for the judged `topics` in that order, and notices about the ids."""
    judged = [qrels[topic] for topic in topics]
    ids = [document for grades in judged for document in grades]
    judged_topic = np.repeat(np.arange(len(topics)), [len(grades) for grades in judged])
    grade = np.fromiter(chain.from_iterable(grades.values() for grades in judged), np.float64, len(ids))
    # An id's code is its first place in `ids`.
    codes: dict[str, int] = {}
    keys = judged_topic * len(ids) + np.fromiter(map(codes.setdefault, ids, range(len(ids))), np.int64, len(ids))
    order = np.argsort(keys)

    numbers = {topic: number for number, topic in enumerate(topics)}
    number = np.array([numbers.get(topic, -1) for topic in run.topics], np.int64)
    retrieved = np.zeros(len(topics), np.int64)
    retrieved[number[number >= 0]] = np.diff(run.offsets)[number >= 0]

    rows, found, notices = _find(run, list(codes), qrels.smart)
    found = np.fromiter(codes.values(), np.int64, len(codes))[found]
    owner = np.searchsorted(run.offsets, rows, "right") - 1
    wanted = number[owner] * len(ids) + found
    judgment = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    kept = np.flatnonzero(keys[judgment] == wanted)
    kept = kept[np.argsort(number[owner[kept]], kind="stable")]
    if qrels.smart:
        # `7` and `007` are one document here, and it counts once.
        kept = kept[np.sort(np.unique(judgment[kept], return_index=True)[1])]
    hits = Hits(retrieved, number[owner[kept]], rows[kept] - run.offsets[owner[kept]] + 1, grade[judgment[kept]])
    if len(run.scores) and not len(rows):
        listed = next(ranking for topic in run if (ranking := run.top(topic, 4)))
        notices.append(
            f"No document of the run is judged: the qrels have {examples(codes)} and the run has "
            f"{examples(listed)}. Check that both use the same ids."
        )
    return hits, Hits.best(len(topics), judged_topic, grade), notices


def _find(run: Run, ids: list[str], smart: bool) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The run's rows that hold a judged id, with that id's place in `ids`."""
    rows, found = run.find(ids, ignore_zeros=smart)
    listed = "\n".join(["", *ids])
    if smart or (" " not in listed and "\n0" not in listed):
        return rows, found, []
    absent = [ids[place] for place in np.flatnonzero(np.bincount(found, minlength=len(ids)) == 0).tolist()]
    known, notices = set(ids), []
    # In another program's qrels `a%20b` may be the id itself. It stands in where the run never has `a b`.
    if respelled := {escape(name): name for name in absent if " " in name and escape(name) not in known}:
        places = {name: place for place, name in enumerate(ids)}
        more, which = run.find(list(respelled))
        rows, found = (
            np.append(rows, more),
            np.append(found, np.array([places[name] for name in respelled.values()])[which]),
        )
        rows, found = np.sort(rows), found[np.argsort(rows)]
    padded = {
        unpadded(name): name for name in absent if name[0] == "0" and is_number(name) and unpadded(name) not in known
    }
    if padded and len(which := run.find(list(padded))[1]):
        short = list(padded)[which[0]]
        notices.append(
            f"The qrels have document {padded[short]!r} and the run has {short!r}. They count as different; "
            "if they are one, write the zeros the same way in both."
        )
    return rows, found, notices
