"""Labelling speed against sentence-transformers plus scikit-learn: python -m bench.classify BANKING77_FOLDER [FILE]

Both sides use the same encoder in one process, on all cores, with their models loaded. The peer runs in float32 at
its best batch size, and is a linear SVM over the vectors alone; ours is the default, which also counts TF-IDF terms.
The texts are BANKING77's test set, or the documents of FILE. With the index's vectors, the time is that of opening
the index, labelling it and committing the fields.
"""

import sys
import tempfile
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from sklearn.svm import LinearSVC

from bench.timing import seconds
from buscador import Index, classify
from buscador.dense.models import MULTILINGUAL

# Speed doesn't depend on how well a model was trained, so both learn from one text in ten.
TRAINING_STEP = 10
PEER_BATCHES = (16, 32, 64, 128)


def main(folder, file=None):
    examples = classify.read_examples(folder / "train.csv.gz", "category")
    texts, labels = examples.texts[::TRAINING_STEP], examples.labels[::TRAINING_STEP]
    ours = classify.train(classify.Examples(texts, labels))
    encoder = SentenceTransformer(MULTILINGUAL, device="cpu", model_kwargs={"dtype": torch.float32})
    peer = LinearSVC().fit(encoder.encode(texts), labels)
    texts = classify.read_examples(folder / "test.csv", "category").texts
    if file:
        from buscador.sources.listing import list_files
        from buscador.sources.options import ReadOptions, Report
        from buscador.sources.reading import read_files

        batches = read_files(file, list_files(file).files, ReadOptions(), Report())
        texts = [text for batch in batches for text in batch["text"].to_pylist()]
    texts = list(dict.fromkeys(texts))
    # The batch size is chosen on the middle fifth by length, which pads as little as the whole set does.
    middle = sorted(texts, key=len)[2 * len(texts) // 5 : 3 * len(texts) // 5]
    batch = min(PEER_BATCHES, key=lambda size: seconds(lambda: encoder.encode(middle, batch_size=size)))
    with tempfile.TemporaryDirectory() as name:
        index = Index.create(Path(name, "index"), dense=True, device="cpu")
        index.add({"id": number, "text": text} for number, text in enumerate(texts))
        contenders = {
            f"sentence-transformers + scikit-learn (batch {batch})": lambda: peer.predict(
                encoder.encode(texts, batch_size=batch)
            ),
            "buscador": lambda: ours.predict(texts, device="cpu"),
            "buscador, with the index's vectors": lambda: classify.label_index(ours, Index.open(index.path)),
        }
        rounds = [[seconds(work) for work in contenders.values()] for _ in range(2)]
    best = list(map(min, *rounds))
    print(f"{len(texts):,} texts of {sum(len(text.split()) for text in texts) / len(texts):.0f} words; best of two")
    for name, taken in zip(contenders, best, strict=True):
        print(f"{name:55}{len(texts) / taken:10,.0f} texts/s{best[0] / taken:8.1f}x")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
