import io
import zipfile

import docx
import pytest
from reportlab.pdfgen.canvas import Canvas

from buscador.errors import InputError, LimitError


def pdf(pages, title=None, **options):
    file = io.BytesIO()
    canvas = Canvas(file, **options)
    if title:
        canvas.setTitle(title)
    for number, lines in enumerate(pages):
        canvas.rect(10, 10, 50, 50, fill=1)
        for row, line in enumerate(lines):
            canvas.drawString(72, 700 - 14 * row, line.removeprefix("# "))
            if line.startswith("# "):
                canvas.bookmarkPage(str(number))
                canvas.addOutlineEntry(line[2:], str(number))
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def at_headings(document):
    return [(document["text"][offset:].split("\n")[0], name) for offset, name in document["layout"]["headings"]]


def test_pdf_pages_headings_and_hyphens(write, read):
    pages = [["Compra de maqui-", "naria en Castilla-", "La Mancha y expor-"], ["tación", "# Año 2"], [], ["Fin"]]
    result = read(write("a.pdf", pdf(pages, "Informe")))
    (document,) = result.documents
    assert document["title"] == "Informe"
    assert " ".join(document["text"].split()) == "Compra de maquinaria en Castilla-La Mancha y exportación Año 2 Fin"
    assert [document["text"][start:][:3] for start in document["layout"]["pages"]] == ["Com", "tac", "Fin", "Fin"]
    assert at_headings(document) == [("Año 2", "Año 2")]
    assert "1 of 4 pages have no text" in result.report.notices[0]


def test_pdfs_that_give_no_text_are_named_with_the_reason(tmp_path, write, read):
    write("scan.pdf", pdf([[]]))
    write("locked.pdf", pdf([["secreto"]], encrypt="clave"))
    write("cut.pdf", b"%PDF-1.4\nbroken")
    write("good.pdf", pdf([["hola"]]))
    result = read(tmp_path)
    assert result["id", "title"] == [("good.pdf", "")]
    assert "scanned" in result.report.skipped["scan.pdf"]
    assert "password-protected" in result.report.failed["locked.pdf"]
    assert "damaged" in result.report.failed["cut.pdf"]


def test_docx(tmp_path, read):
    word = docx.Document()
    word.add_heading("Informe", 0)
    paragraph = word.add_paragraph("Compra de maqui")
    paragraph.add_run("naria").bold = True
    word.add_heading("Años", 1)
    cells = word.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "uno", "dos"
    word.save(tmp_path / "a.docx")
    (document,) = read(tmp_path / "a.docx").documents
    assert (document["title"], document["text"]) == ("Informe", "Informe\n\nCompra de maquinaria\n\nAños\n\nuno\n\ndos")
    assert at_headings(document) == [("Informe", "Informe"), ("Años", "Años")]


def archive(xml):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("word/document.xml", xml)
    return file.getvalue()


def test_docx_leaves_out_deleted_text_and_a_text_boxs_copy(write, read):
    box = "<Choice><p><t>c</t></p></Choice><Fallback><t>c</t></Fallback>"
    xml = f"<d><p><t>a</t><del><t>b</t></del>{box}</p></d>"
    assert read(write("a.docx", archive(xml)))["text"] == ["c\n\na"]


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
def test_bad_office_files(write, read, name):
    with pytest.raises(LimitError, match="expands"):
        read(write(name, archive(" " * (40 << 20))))
    with pytest.raises(InputError, match="password-protected"):
        read(write(name, b"\xd0\xcf\x11\xe0" + bytes(99)))
    for content in (b"text", archive("<unclosed>")):
        with pytest.raises(InputError, match="damaged"):
            read(write(name, content))


def test_html(write, read):
    page = """<title> Año\n2024 </title><style>p {}</style><h1>Má<b>quinas</b></h1><p>uno<br>dos &amp; <i>tr</i>es
<script>no()</script><!-- no --><table><tr><td>a</td><td>b</td></tr></table><h2>Fin</h2>último"""
    (document,) = read(write("a.html", page)).documents
    assert (document["title"], document["text"]) == ("Año 2024", "Máquinas\n\nuno dos & tres\n\na b\n\nFin\n\núltimo")
    assert at_headings(document) == [("Máquinas", "Máquinas"), ("Fin", "Fin")]


def test_html_nesting(write, read):
    assert read(write("a.html", "<div>" * 3000 + "deep"))["text"] == ["deep"]
    with pytest.raises(LimitError, match="open"):
        read(write("a.html", "<div>" * 200_000))


def test_markdown(write, read):
    text = "# **Año** [nuevo](http://x) #\n\n```sh\n# comment\n```\nFin\n---\n- item\n---\n#tag\n"
    (document,) = read(write("a.md", text)).documents
    assert (document["title"], document["text"]) == ("Año nuevo", text)
    assert document["layout"]["headings"] == [[0, "Año nuevo"], [text.index("Fin"), "Fin"]]
    assert read(write("a.md", '---\ntitle: "Informe"\n---\n# Uno'))["title"] == ["Informe"]
    assert read(write("a.md", "texto\n# Uno"))["title"] == [""]
