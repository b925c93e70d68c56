from html.parser import HTMLParser

from buscador.evaluation import compare
from buscador.evaluation.report import write_report

MARKUP = '"><script>alert(1)</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_report_is_whole_and_keeps_text_as_text(tmp_path):
    qrels = {MARKUP: {MARKUP: 3, "missed": 1}, "2": {"a": 1}}
    runs = {"base": {MARKUP: {"x": 2.0, MARKUP: 1.0}}, MARKUP: {MARKUP: {MARKUP: 1.0}, "2": {"a": 1.0}}}
    write_report(compare(qrels, runs), tmp_path / "r.html", {MARKUP: MARKUP}, lambda _: MARKUP, {"note": MARKUP})
    page = Page(tmp_path / "r.html")
    names = [tag for tag, _ in page.tags]
    assert "script" not in names
    assert not any("src" in attributes or "href" in attributes for _, attributes in page.tags)
    assert (names.count("figure"), names.count("rect"), names.count("details")) == (3, 2, 2)
    assert {MARKUP, "ideal DCG", "unjudged", "3", "Relevant, not shown: missed (1)"} <= set(page.texts)


def test_a_report_of_zeros_has_finite_charts(tmp_path):
    write_report(compare({"1": {"a": 0}}, [{"1": {"a": 1.0}}]), tmp_path / "r.html")
    points = [attributes["points"] for tag, attributes in Page(tmp_path / "r.html").tags if tag == "polyline"]
    assert points
    assert "nan" not in "".join(points)
