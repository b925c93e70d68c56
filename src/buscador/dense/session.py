"""An exported graph in onnxruntime."""

from pathlib import Path
from typing import Any

import numpy as np

from buscador.errors import require


class Session:
    """Runs one text on the calling thread, without the GIL. Many threads may share it."""

    def __init__(self, folder: Path) -> None:
        runtime = require("onnxruntime", "dense")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # A plan for each length of text costs more than it saves.
        self._session = runtime.InferenceSession(
            str(folder / "model.onnx"), options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self._typed = any(value.name == "token_type_ids" for value in self._session.get_inputs())

    def run(self, encoding: Any) -> np.ndarray:
        feed = {"input_ids": np.array([encoding.ids], np.int64)}
        if self._typed:
            feed["token_type_ids"] = np.array([encoding.type_ids], np.int64)
        return self._session.run(None, feed)[0].reshape(-1)
