import pytest

from buscador import InputError, classify


@pytest.fixture
def write(tmp_path):
    def to(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return to


def test_no_other_column_can_give_the_label_away(write):
    path = write("t.csv", "frase,label,label_text\nme gustó mucho la comida,1,muy bueno\nno vuelvo nunca,0,muy malo\n")
    assert classify.read_examples(path).texts == ["me gustó mucho la comida", "no vuelvo nunca"]
    with pytest.raises(InputError, match="is the label"):
        classify.read_examples(path, "label", ["frase", "Label"])


def test_a_title_is_part_of_the_text(write):
    path = write("t.jsonl", '{"title": "Bonos", "text": "suben", "label": 1, "autor": "Ana"}\n')
    found = classify.read_examples(path, group="autor")
    assert (found.texts, found.labels, found.groups) == (["Bonos\nsuben"], ["1"], ["Ana"])


def test_a_spreadsheets_file(write):
    path = write("t.csv", "Informe\n\nTexto;Categoría\naño;Legal\n;Legal\nniño;legal \nmás;\nsí;Legal\n", "cp1252")
    found = classify.read_examples(path, "categoria")
    assert (found.texts, found.labels) == (["año", "niño", "sí"], ["Legal"] * 3)
    assert found.notices[-3:] == [
        "Left out 1 row with a blank text: line 5",
        "Left out 1 row with no label: line 7",
        "Read the label 'legal' as 'Legal'",
    ]


def test_a_folder_for_each_class(write, tmp_path):
    for name, text in {
        "a/1.txt": "uno",
        "a/x/2.md": "dos",
        "b/3.txt": "tres",
        "b/4.txt": " ",
        "README.txt": "-",
    }.items():
        write(name, text)
    found = classify.read_examples(tmp_path)
    assert (found.texts, found.labels) == (["uno", "dos", "tres"], ["a", "a", "b"])
    assert "README.txt" in found.notices[0] and "b/4.txt" in found.notices[0]
    with pytest.raises(InputError, match="no subfolder with texts"):
        classify.read_examples(tmp_path / "b")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("text,clase\nuno,a\n", "has no field 'label': choose among text, clase"),
        ("text,label\n,a\n ,b\n", "blank"),
        ("text,label\nuno,a\ndos,a\n", "every text has the label 'a'"),
        ("text,label\nuno,a\ndos,a\ntres,b\nTRES,b\n", "2 distinct examples of each class, but 'b' has 1"),
        ("text,label\n?,a\n!,a\n+,b\n=,b\n", "no words to learn from"),
    ],
)
def test_what_cannot_be_trained_on(rows, message, write, cli, tmp_path):
    found = cli("classify", "train", write("t.csv", rows), "-o", tmp_path / "m", "--features", "tfidf", status=2)
    assert message in found.stderr and not (tmp_path / "m").exists()


def test_rare_classes_can_be_left_out(sample, write, cli):
    path = write("t.csv", sample.read_text("utf-8") + "25,Un gol de penalti,DEP\n")
    command = ["classify", "evaluate", path, "--label-field", "domain", "--features", "tfidf", "--repeats", 1]
    assert "4 folds needs 4 distinct examples of each class, but 'DEP' has 1" in cli(*command, status=2).stderr
    assert "the class 'DEP'" in cli(*command, "--min-examples", 4).stderr
