import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buscador.errors import InputError, LimitError
from buscador.formats.columns import string_array
from buscador.formats.files import lines, numbered_blocks, read_text

SPANISH = "El niño vendió 5 € de café.\n¿Año?\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_usual_ways_of_saving_give_the_same_text(tmp_path, encoding, end, pack):
    (tmp_path / "f").write_bytes(pack(SPANISH.replace("\n", end).encode(encoding)))
    assert read_text(tmp_path / "f") == SPANISH


def test_another_encoding_can_be_named(tmp_path):
    (tmp_path / "f").write_bytes("Привет".encode("cp1251"))
    assert read_text(tmp_path / "f", "cp1251") == "Привет"
    with pytest.raises(InputError, match="not utf-8 text"):
        read_text(tmp_path / "f", "utf-8")


def test_the_encoding_may_show_only_late_in_the_file(tmp_path):
    (tmp_path / "f").write_bytes(b"plain\n" * 400_000 + "niño".encode("cp1252"))
    assert read_text(tmp_path / "f").endswith("\nniño")


def test_damaged_utf8_is_refused_and_not_garbled(tmp_path):
    (tmp_path / "f").write_bytes(SPANISH.encode() + b"bad \xe9 byte\n")
    with pytest.raises(InputError, match=r"line 3.*--encoding"):
        read_text(tmp_path / "f")


@given(st.text("añ€\n\r\x85", max_size=40), st.integers(4, 9))
def test_blocks_are_whole_numbered_lines_at_any_size(tmp_path_factory, text, size):
    path = tmp_path_factory.getbasetemp() / "blocks"
    path.write_bytes(text.encode())
    expected = [line.decode() for line in text.encode().splitlines()]
    found = [
        pair
        for numbers, block in numbered_blocks(path, size=size)
        for pair in zip(numbers, block.decode().removesuffix("\n").split("\n"), strict=True)
    ]
    assert found == list(enumerate(expected, 1))
    assert list(lines(path)) == expected


def test_a_gzip_bomb_is_refused(tmp_path):
    (tmp_path / "f.gz").write_bytes(gzip.compress(b"\n" * (8 << 20)) * 100)
    with pytest.raises(LimitError, match="expands"):
        sum(1 for _ in numbered_blocks(tmp_path / "f.gz"))


def test_unreadable_files_name_the_cause(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(SPANISH.encode())[:-12])
    with pytest.raises(InputError, match=r"cut\.gz is a damaged or incomplete gzip"):
        read_text(tmp_path / "cut.gz")
    with pytest.raises(InputError, match="no such file"):
        read_text(tmp_path / "missing")


@given(st.lists(st.none() | st.text()))
def test_string_arrays_hold_their_values(values):
    assert string_array(values).to_pylist() == values
