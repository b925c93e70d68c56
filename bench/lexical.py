"""Lexical search beside bm25s, tantivy, PISA and scikit-learn, in one run.

    python -m bench.lexical CORPUS.jsonl [--queries NAME=FILE.tsv]... [--lang en] [--out docs]

The corpus has `id` and `text`. Indexes are kept in --work, so a second run only searches.
"""

import random
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path

import click

import buscador
from bench.peers import PEERS, WORD
from bench.timing import BUSCADOR, DATA, markdown, megabytes, process, race, race_processes, records, seconds
from buscador.text.stop_words import STOP_WORDS

PARTS = ("indexing", "bm25", "operators", "tfidf", "conditions", "threads", "startup", "updates")
BM25S_ONCE = """
import sys, bm25s, Stemmer
index = bm25s.BM25.load(sys.argv[1], mmap=True, override_params={"backend": "numpy"})
words = bm25s.tokenize(sys.argv[2], stemmer=Stemmer.Stemmer(sys.argv[3]), return_ids=False, show_progress=False)
print(index.retrieve(words, k=10, show_progress=False))
"""


def read_queries(path):
    return [line.split("\t", 1)[1] for line in Path(path).read_text(encoding="utf-8").splitlines() if line]


def ours(index, k, **options):
    def search(text):
        hits = index.search(text, k, **options)
        return hits.ids, hits.scores

    return search


def verify(index, queries, ks, **options):
    """With k as large as the index, no threshold ever rises, so nothing is pruned."""
    for text in queries:
        everything = index.search(text, len(index), **options).ranking
        for k in ks:
            found = index.search(text, k, **options).ranking
            if any(found[column].tolist() != everything[column][:k].tolist() for column in (0, 1)):
                raise click.ClickException(f"pruned search differs from exhaustive search: {text!r}, k={k}, {options}")


class Benchmark:
    def __init__(self, corpus, work, lang, queries, passes, peers):
        self.corpus, self.work, self.lang, self.queries, self.passes = corpus, work, lang, queries, passes
        self.peers, self.opened, self.ratios = peers, {}, {}
        self.short = next(iter(queries.values()))

    def build(self, name, *extra):
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        if name in PEERS:
            return process([sys.executable, "-m", "bench.peers", name, self.corpus, folder, self.lang, 2])
        return process([*BUSCADOR, "index", self.corpus, "-i", folder, "--threads", 2, *extra])

    def open(self, name):
        if name not in self.opened:
            if not (self.work / name).exists():
                self.build(name, "--lang", self.lang)
            folder = self.work / name
            self.opened[name] = PEERS[name](folder, self.lang) if name in PEERS else buscador.Index.open(folder)
        return self.opened[name]

    def cell(self, label, queries, k, peers, **options):
        index, contenders = self.open("buscador"), {}
        verify(index, queries, [k], **options)
        for name in peers:
            contenders |= self.open(name).searches(k, **({"syntax": True} if options.get("syntax") else {}))
        rates = race({"buscador": ours(index, k, **options), **contenders}, queries, self.passes)
        own, best = rates.pop("buscador"), {}
        for name, rate in rates.items():
            best[name.split()[0]] = max(rate, best.get(name.split()[0], 0))
        self.ratios[label] = own / max(best.values())
        return [label, f"{own:,.0f}", *(f"{rate:,.0f}" for rate in best.values()), f"{self.ratios[label]:.1f}x"], best

    def cells(self, title, cases, peers, **options):
        rows = [self.cell(f"{name}, k={k}", queries, k, peers, **options) for name, queries, k in cases]
        return markdown([f"{title}, queries a second", "buscador", *rows[0][1], "ratio"], [row for row, _ in rows])

    def bm25(self):
        return self.cells("BM25", [(*each, k) for each in self.queries.items() for k in (10, 1000)], self.peers)

    def operators(self):
        """tantivy-all finds what we do. Where it makes no difference, tantivy gets the faster index of the two."""
        cases = {name: read_queries(DATA / "queries" / f"{name.lower()}.tsv") for name in ("AND", "phrase")}
        without = [
            (f"{name} with no stop word", [q for q in queries if STOP_WORDS["en"].isdisjoint(WORD.findall(q))], 10)
            for name, queries in cases.items()
        ]
        tables = [([(*each, 10) for each in cases.items()], "tantivy-all"), (without, "tantivy")]
        return "\n\n".join(self.cells("BM25 with operators", own, [peer], syntax=True) for own, peer in tables)

    def tfidf(self):
        cases = [(f"TF-IDF {name}", queries[:300], 10) for name, queries in self.queries.items()]
        return self.cells("TF-IDF cosine", cases, ["sklearn"], rank="tfidf")

    def conditions(self):
        folders, draw = {name: self.work / name for name in ("fields", "deleted", "ten")}, random.Random(0)
        if not folders["ten"].exists():
            for folder in folders.values():
                shutil.rmtree(folder, ignore_errors=True)
            documents = [{**each, "tenant": draw.randrange(100)} for each in records(self.corpus)]
            buscador.Index.create(folders["fields"], lang=self.lang).add(documents)
            shutil.copytree(folders["fields"], folders["deleted"])
            buscador.Index.open(folders["deleted"]).delete(
                d["id"] for d in draw.sample(documents, len(documents) // 10)
            )
            index, step = buscador.Index.create(folders["ten"], lang=self.lang), -(-len(documents) // 10)
            for at in range(0, len(documents), step):
                index.add(documents[at : at + step])
        fields, deleted, ten = map(buscador.Index.open, folders.values())
        cases = {
            "plain": (fields, {}),
            "filter keeps 1%": (fields, {"filter": {"tenant": 7}}),
            "filter keeps 50%": (fields, {"filter": "tenant:[0 TO 49]"}),
            "10% deleted": (deleted, {}),
            f"10 commits ({ten.info()['segments']} segments)": (ten, {}),
        }

        def with_new_filter(text):
            fields.engine.filters.forget()
            return ours(fields, 10, filter={"tenant": 7})(text)

        rows = []
        for name, queries in self.queries.items():
            for index, options in cases.values():
                verify(index, queries[:100], [10], **options)
            contenders = {label: ours(index, 10, **options) for label, (index, options) in cases.items()}
            rates = race(contenders | {"a filter's first use": with_new_filter}, queries[:1000], self.passes)
            plain = rates.pop("plain")
            rows.append([name, f"{1e6 / plain:.0f} µs", *(f"{plain / rate:.2f}x" for rate in rates.values())])
        return markdown(["time of a query, k=10", "plain", *rates], rows)

    def threads(self):
        index, rows = self.open("buscador"), []
        for name, queries in self.queries.items():
            topics = {str(n): text for n, text in enumerate(queries * -(-2000 // len(queries)))}
            rates = race({n: lambda batch, n=n: index.run(batch, threads=n) for n in (1, 2)}, [topics], self.passes)
            rows.append(
                [name, *(f"{len(topics) * rate:,.0f}" for rate in rates.values()), f"{rates[2] / rates[1]:.2f}x"]
            )
        return markdown(["index.run, k=1000, queries a second", "one thread", "two threads", "ratio"], rows)

    def indexing(self):
        builds = {"buscador": ["--lang", self.lang], "detected": [], "tantivy": []}
        turns = [{name: self.build(name, *extra) for name, extra in builds.items()} for _ in range(3)]
        middle, rows = {name: sorted(turn[name] for turn in turns)[1] for name in builds}, []
        for name, label in zip(builds, ("buscador", "buscador without --lang", "tantivy"), strict=True):
            (taken, peak), size = middle[name], megabytes(self.work / name)
            rows.append(
                [
                    label,
                    f"{taken:.2f} s",
                    f"{middle['tantivy'][0] / taken:.1f}x",
                    f"{peak:.0f} MB",
                    f"{size:.0f} MB",
                ]
            )
        self.ratios["indexing"] = middle["tantivy"][0] / middle["buscador"][0]
        return markdown(["indexing, two threads", "time", "speed", "peak memory", "on disk"], rows)

    def startup(self):
        for name in ("buscador", "bm25s"):
            self.open(name)
        commands = {
            "`buscador query`": [*BUSCADOR, "query", self.short[0], "-i", self.work / "buscador"],
            "bm25s by mmap": [sys.executable, "-c", BM25S_ONCE, self.work / "bm25s", self.short[0], self.lang],
            "`buscador --help`": [*BUSCADOR, "--help"],
            "`import click`": [sys.executable, "-c", "import click"],
        }
        taken = race_processes(commands, self.passes)
        return markdown(["a new process", "time"], [[name, f"{1000 * each:.0f} ms"] for name, each in taken.items()])

    def updates(self):
        """Whole commands, and the same work through the Python API in a process that has already written once."""
        with tempfile.TemporaryDirectory() as name:
            folder, index, one = Path(name, "files"), Path(name, "index"), Path(name, "one.jsonl")
            folder.mkdir()
            texts = (each["text"] for each in records(self.corpus))
            for number in range(10_000):
                (folder / f"{number}.txt").write_text("\n\n".join(islice(texts, 10)), encoding="utf-8")
            one.write_text('{"id": "new", "text": "one more passage"}')
            large = shutil.copytree(self.open("buscador").path, Path(name, "large"))
            buscador.Index.build(Path(name, "warm"), one)
            again = [*BUSCADOR, "index", folder, "-i", index]
            commands = [process(again)[0], min(process(again)[0] for _ in range(3))]
            commands += [
                self.build("detected", "--lang", self.lang)[0],
                process([*BUSCADOR, "index", one, "-i", large])[0],
            ]
            calls = [seconds(buscador.Index.build, Path(name, "other"), folder) for _ in range(4)]
            calls[1:] = [min(calls[1:]), seconds(buscador.Index.build, Path(name, "anew"), self.corpus, lang=self.lang)]
            calls.append(seconds(lambda: buscador.Index.open(large).add([{"id": "newer", "text": "and another"}])))
        rows = [
            [f"{work}, {way}", f"{times[at]:.2f} s", f"{times[at + 1]:.3f} s", f"1/{times[at] / times[at + 1]:.0f}"]
            for at, work in ((0, "10,000 unchanged files"), (2, "one more document"))
            for way, times in (("Python", calls), ("a new process", commands))
        ]
        return markdown(["updating", "whole build", "update", "share"], rows)


def draw_chart(ratios, path):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 0.32 * len(ratios) + 1), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color="#2a6f97"), fmt="%.1fx", padding=3)
    axes.axvline(1, color="#c1121f", linewidth=1)
    axes.set(xlabel="times as fast as the fastest peer (red line)", xmargin=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, metadata={"Date": None})


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--queries", "files", multiple=True, metavar="NAME=FILE", help="[default: web queries and questions]")
@click.option("--lang", type=click.Choice(["en", "es"]), default="en")
@click.option("--only", type=click.Choice(PARTS), multiple=True)
@click.option("--peer", "peers", type=click.Choice(["pisa", "tantivy", "bm25s"]), multiple=True, help="[default: all]")
@click.option("--most", type=int, help="Use only the first queries of each file.")
@click.option("--long/--no-long", default=True, help="Add 40-word queries, from the corpus's first 200 texts.")
@click.option("--passes", default=3)
@click.option("--work", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="A folder for lexical.md and lexical.svg.")
def main(corpus, files, lang, only, peers, most, long, passes, work, out):
    files = dict(each.split("=", 1) for each in files) or {
        n: DATA / "queries" / f"{n}.tsv" for n in ("web", "questions")
    }
    queries = {name: read_queries(path)[:most] for name, path in files.items()}
    if long:
        queries["40 words"] = [" ".join(each["text"].split()[:40]) for each in records(corpus, 200)][:most]
    work = work or Path(tempfile.gettempdir(), f"buscador-bench-{corpus.stem}")
    benchmark, tables = Benchmark(corpus, work, lang, queries, passes, peers or ("pisa", "tantivy", "bm25s")), []
    for part in only or PARTS:
        tables.append(getattr(benchmark, part)())
        click.echo(tables[-1] + "\n")
    if out:
        (out / "lexical.md").write_text("\n\n".join(tables) + "\n", encoding="utf-8")
        draw_chart(
            {name: ratio for name, ratio in benchmark.ratios.items() if "TF-IDF" not in name}, out / "lexical.svg"
        )


if __name__ == "__main__":
    main()
