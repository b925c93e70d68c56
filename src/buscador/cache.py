"""Where buscador keeps what it can make again: compiled kernels, exported models, experiments' indexes."""

import os
import secrets
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`$BUSCADOR_CACHE`, else the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("BUSCADOR_CACHE") or platformdirs.user_cache_dir("buscador"))


def replace_file(path: Path, content: bytes) -> None:
    """Put `content` at `path` so that a reader, or a crash, sees all of it or none of it."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(6)}.draft")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
