import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from buscador import InputError, classify

TEXTS = ["Los bancos suben el interés", "El tribunal dictó sentencias", "PACIENTES CON INFECCION", "hola", " \u200b"]


def rewritten(saved, target, **changes):
    with np.load(saved) as archive, target.open("wb") as file:
        np.savez(file, **{**archive, **changes})
    return target


def test_the_first_format_opens_and_answers(saved):
    model = classify.load(saved)
    labels, confidences = model.predict(TEXTS)
    assert labels == ["FIN", "LEG", "MED", "other", None]
    np.testing.assert_allclose(confidences, [0.9981, 0.9995, 0.9983, 0.3865, np.nan], atol=1e-4)
    assert model.predict([]).labels == []


def test_labelling_imports_no_heavy_library(saved, sample):
    script = f"""
import sys
from buscador.cli import main
main(["classify", "apply", {str(sample)!r}, "--model", {str(saved)!r}], standalone_mode=False)
print(sorted({{"sklearn", "torch", "transformers", "pandas", "onnxruntime"}} & set(sys.modules)))
"""
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.splitlines()
    assert len(lines) == 26 and lines[-1] == b"[]"


def test_a_saved_classifier_is_plain_arrays_without_a_word_of_its_texts(examples, tmp_path):
    classify.train(examples, features="tfidf").save(tmp_path / "model")
    with np.load(tmp_path / "model", allow_pickle=False) as archive:
        assert all(array.dtype.kind in "uif" for array in archive.values())
        assert json.loads(archive["header"].tobytes())["format"] == 1
    assert b"hipoteca" not in (tmp_path / "model").read_bytes()


def test_a_pickle_is_never_opened(saved, tmp_path):
    with pytest.raises(InputError, match="not a classifier"):
        classify.load(rewritten(saved, tmp_path / "model", seen=np.array([{"a": 1}], object)))


def test_a_later_format_is_named(saved, tmp_path):
    with np.load(saved) as archive:
        header = json.dumps(json.loads(archive["header"].tobytes()) | {"format": 99}).encode()
    with pytest.raises(InputError, match="format 99, from a later buscador"):
        classify.load(rewritten(saved, tmp_path / "model", header=np.frombuffer(header, np.uint8)))


def test_a_changed_byte_is_refused_or_harmless(saved, tmp_path):
    data, expected, refused = saved.read_bytes(), classify.load(saved).predict(TEXTS[:4]), 0
    for at in [*range(0, len(data), 97), *range(len(data) - 500, len(data), 3)]:
        (tmp_path / "model").write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        try:
            found = classify.load(tmp_path / "model").predict(TEXTS[:4])
            assert np.array_equal(found.confidences, expected.confidences)
        except InputError:
            refused += 1
    assert refused > 100


def test_saving_replaces_only_a_classifier(saved, tmp_path):
    model, archive = classify.load(saved), io.BytesIO()
    zipfile.ZipFile(archive, "w").close()
    for content in (b"my notes", archive.getvalue()):
        (tmp_path / "mine").write_bytes(content)
        with pytest.raises(InputError, match="stays as it is"):
            model.save(tmp_path / "mine")
        assert (tmp_path / "mine").read_bytes() == content
    for model.other in ("x", "y"):
        model.save(tmp_path / "new" / "model")
    assert classify.load(tmp_path / "new" / "model").other == "y"
