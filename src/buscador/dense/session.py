"""An exported graph in onnxruntime."""

import ctypes
import os
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from buscador.errors import require

# Otherwise onnxruntime starts a thread that uploads usage data, and that hangs a forked process at its exit.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Session:
    """Runs one text on the calling thread and `threads - 1` of its own, without the GIL. Many threads may share it."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        runtime = require("onnxruntime", "dense")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # A plan for each length of text costs more than it saves.
        self._session = runtime.InferenceSession(
            str(folder / "model.onnx"), options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self.process = os.getpid()
        if threads > 1 and hasattr(os, "register_at_fork"):
            # A forked process has none of the threads, and would wait for them forever if it freed the session.
            os.register_at_fork(after_in_child=partial(_keep_forever, weakref.ref(self)))
        self._typed = any(value.name == "token_type_ids" for value in self._session.get_inputs())

    def run(self, encoding: Any) -> np.ndarray:
        feed = {"input_ids": np.array([encoding.ids], np.int64)}
        if self._typed:
            feed["token_type_ids"] = np.array([encoding.type_ids], np.int64)
        return self._session.run(None, feed)[0].reshape(-1)


def _keep_forever(session: weakref.ref[Session]) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(session()))
