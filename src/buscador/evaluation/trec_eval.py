"""trec_eval 10's measure names, order and output, over the same formulas as `evaluate`."""

from collections.abc import Iterator, Sequence
from typing import Any

from buscador.errors import InputError
from buscador.evaluation.formulas import RECALL_LEVELS
from buscador.evaluation.matching import examples, join, judged_names
from buscador.evaluation.measures import Measure, parse_measure
from buscador.evaluation.qrels import Qrels
from buscador.evaluation.run import Run

LEFT_OUT = ["relstring", "binG", "G", "ndcg_rel", "Rndcg"]
_ORDER = [
    "runid",
    "num_q",
    "num_ret",
    "num_rel",
    "num_rel_ret",
    "map",
    "gm_map",
    "Rprec",
    "bpref",
    "recip_rank",
    "iprec_at_recall",
    "P",
    "recall",
    "infAP",
    "gm_bpref",
    "Rprec_mult",
    "utility",
    "11pt_avg",
    "ndcg",
    "ndcg_cut",
    "map_cut",
    "relative_P",
    "success",
    "set_P",
    "set_relative_P",
    "set_recall",
    "set_map",
    "set_F",
    "num_nonrel_judged_ret",
    "rbp",
    "rbp_resid",
    "unj",
]
_SETS = {
    "official": _ORDER[: _ORDER.index("P") + 1],
    "set": [*_ORDER[:5], "utility", *(name for name in _ORDER if name.startswith("set_"))],
    "all_trec": _ORDER + LEFT_OUT,
}
_DEPTHS = [5, 10, 15, 20, 30, 100, 200, 500, 1000]
_CUTOFFS: dict[str, Sequence[float]] = {
    **dict.fromkeys(["P", "recall", "ndcg_cut", "map_cut", "relative_P"], _DEPTHS),
    "success": [1, 5, 10],
    "unj": [5, 10, 20],
    "iprec_at_recall": RECALL_LEVELS,
    "Rprec_mult": [step / 5 for step in range(1, 11)],
}
_SUMMARY_ONLY = ["runid", "num_q", "gm_map", "gm_bpref"]


class Selection:
    """The measures that some `-m` options ask for, by trec_eval's label and in its order."""

    def __init__(self, options: Sequence[str], level: int = 1) -> None:
        asked: dict[str, list[str]] = {}
        for option in options or ["official"]:
            name, _, parameters = option.partition(".")
            if name not in (*_SETS, *_ORDER, *LEFT_OUT):
                raise InputError(f"unknown measure {option!r}: choose from {', '.join([*_SETS, *_ORDER])}")
            for member in _SETS.get(name, [name]):
                asked.setdefault(member, []).extend([parameters] if parameters and member == name else [])
        self.left_out = [name for name in LEFT_OUT if name in asked]
        if len(self.left_out) == len(asked):
            raise InputError(
                f"{', '.join(asked)} can't be computed here: use trec_eval itself for {', '.join(LEFT_OUT)}"
            )
        self.has_runid = "runid" in asked
        self.measures: dict[str, Measure] = {}
        for name in _ORDER[1:]:
            if name in asked:
                try:
                    self.measures |= {
                        label: parse_measure(text).at_level(level) for label, text in _spelled(name, asked[name])
                    }
                except InputError:
                    raise
                except ValueError as error:
                    raise InputError(
                        f"can't read the parameters of {name}.{asked[name][-1]}: write them like P.5,10 or rbp.p=0.8"
                    ) from error


def _spelled(name: str, parameters: list[str]) -> Iterator[tuple[str, str]]:
    """The label of each line that a measure prints, and that measure in our spelling."""
    if name in _CUTOFFS:
        kind = type(_CUTOFFS[name][0])
        for cutoff in sorted({kind(part) for listed in parameters for part in listed.split(",")} or _CUTOFFS[name]):
            yield f"{name}_{cutoff:.2f}" if kind is float else f"{name}_{cutoff}", f"{name}@{cutoff}"
        return
    for listed in parameters or [""]:
        yield (f"{name}_{listed}", f"{name}({_keywords(name, listed)})") if listed else (name, name)


def _keywords(name: str, listed: str) -> str:
    keywords: dict[str, Any]
    if name == "ndcg":
        keywords = {
            "gains": {float(grade): float(gain) for grade, gain in (pair.split("=") for pair in listed.split(","))}
        }
    elif name == "utility":
        found, noise, missed, rest = map(float, listed.split(","))
        if rest:
            raise InputError("utility's fourth weight needs the size of the collection: set it to 0")
        keywords = {"found": found, "noise": noise, "missed": missed}
    elif name == "set_F":
        keywords = {"beta": float(listed)}
    else:
        keywords = {key: float(value) for key, value in (pair.split("=") for pair in listed.split(","))}
    return ",".join(f"{key}={value}" for key, value in keywords.items())


def trec_eval(
    qrels: Qrels,
    run: Run,
    selection: Selection,
    *,
    per_topic: bool = False,
    summary: bool = True,
    complete: bool = False,
    depth: int | None = None,
    judged_only: bool = False,
) -> tuple[list[str], list[str]]:
    """The lines that trec_eval prints, and notices. `complete`, `depth` and `judged_only` are its -c, -M and -J."""
    names, notices = (
        judged_names(qrels, run.topics) if qrels.smart or not qrels.keys() & run.keys() else (run.topics, [])
    )
    run = Run.from_columns(names, run.offsets, run.ids, run.scores, run.name)
    topics = sorted(qrels)
    if not complete and (missing := [topic for topic in topics if topic not in run]):
        raise InputError(
            f"the run lacks {len(missing)} of the judged topics ({examples(missing)}): add -c to count them as 0"
        )
    hits, ideal, about_ids = join(qrels, run, topics)
    hits = hits.top(depth).condensed() if judged_only else hits.top(depth)
    values = {label: measure.per_topic(hits, ideal) for label, measure in selection.measures.items()}

    def line(label: str, topic: str, value: float) -> str:
        return f"{label:<22}\t{topic}\t" + (f"{value:.0f}" if selection.measures[label].is_count else f"{value:6.4f}")

    lines = []
    if per_topic:
        shown = {label: column.tolist() for label, column in values.items() if label not in _SUMMARY_ONLY}
        lines += [
            line(label, topic, column[row]) for row, topic in enumerate(topics) for label, column in shown.items()
        ]
    if summary:
        lines += [f"{'runid':<22}\tall\t{run.name}"] * selection.has_runid
        lines += [line(label, "all", selection.measures[label].summary(column)) for label, column in values.items()]
    if selection.left_out:
        notices.append(f"Left out, since buscador doesn't compute them: {', '.join(selection.left_out)}.")
    return lines, [*qrels.notices, *notices, *about_ids]
