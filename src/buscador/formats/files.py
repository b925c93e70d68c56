"""A file as bytes, text or lines, gzipped or not and in bounded memory. The path `-` is standard input."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from buscador import limits
from buscador.errors import InputError, LimitError

FilePath = str | os.PathLike[str]
BLOCK_BYTES = 1 << 20
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def label(path: FilePath) -> str:
    """How messages name a file."""
    return "standard input" if os.fspath(path) == "-" else str(path)


def extension(path: FilePath) -> str:
    """The lower-case extension under any `.gz`, without its dot."""
    _, dot, suffix = os.fspath(path).rpartition(os.sep)[2].lower().removesuffix(".gz").rpartition(".")
    return suffix if dot else ""


def check_expansion(path: FilePath, packed: int, expanded: int) -> None:
    if expanded > max(limits.EXPANSION_FREE_BYTES, packed * limits.EXPANSION_RATIO):
        raise LimitError(
            f"{label(path)} expands to over {limits.EXPANSION_RATIO} times its size: "
            "if you trust it, unpack it or save it in a plain format"
        )


def too_large(place: str) -> LimitError:
    return LimitError(f"{place} is over the limit of {limits.DOCUMENT_BYTES >> 20} MB for a document: split it")


class _Replayed(io.RawIOBase):
    """A stream whose first bytes were already taken. It counts what it gives, which a pipe can't tell."""

    def __init__(self, head: bytes, file: IO[bytes]) -> None:
        self.head, self.file, self.count = io.BytesIO(head), file, 0

    def read(self, size: int = -1) -> bytes:
        data = self.head.read(size) or self.file.read(size)
        self.count += len(data)
        return data


def chunks(path: FilePath, size: int = BLOCK_BYTES) -> Generator[bytes, None, None]:
    """A file's bytes, unpacked if they start as gzip does."""
    with file_errors(path), ExitStack() as stack:
        file = sys.stdin.buffer if os.fspath(path) == "-" else stack.enter_context(open(path, "rb"))  # noqa: PTH123
        chunk = file.read(size)
        if chunk.startswith(b"\x1f\x8b"):
            packed, expanded = _Replayed(chunk, file), 0
            unpacked = stack.enter_context(gzip.GzipFile(fileobj=packed))
            while chunk := unpacked.read(size):
                expanded += len(chunk)
                check_expansion(path, packed.count, expanded)
                yield chunk
        while chunk:
            yield chunk
            chunk = file.read(size)


@contextmanager
def file_errors(path: FilePath) -> Iterator[None]:
    """Turn a failure to read a file into an `InputError`."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{label(path)} is a damaged or incomplete gzip file: get it again") from error
    except OSError as error:
        cause = (error.strerror or str(error)).lower()
        raise InputError(f"can't read {label(path)}: {cause}. Check the path and its permissions") from error


def read_bytes(path: FilePath, limit: int = limits.FILE_BYTES) -> bytes:
    """A whole file, for the formats that can't be streamed."""
    return b"".join(_within(chunks(path), path, limit))


def _within(pieces: Iterator[Any], path: FilePath, limit: int) -> Iterator[Any]:
    total = 0
    for piece in pieces:
        total += len(piece)
        if total > limit:
            raise LimitError(f"{label(path)} is over the limit of {limit >> 20} MB for its format: split it")
        yield piece


def _is_utf8(data: bytes) -> bool:
    try:
        if len(data) <= BLOCK_BYTES * 2:
            data.decode()
        else:  # Several times faster, and it lets other threads run.
            import pyarrow as pa

            offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
            pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(data)]).validate(full=True)
    except ValueError:
        return False
    return True


def _encoding_of(data: bytes) -> str:
    """The encoding of bytes that are not valid UTF-8."""
    from charset_normalizer import from_bytes

    text = data.decode(errors="replace")
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * text.count("\ufffd"):
        return "utf_8"  # With a few damaged bytes. Any other reading would garble all the rest.
    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    return best.encoding if best else "utf_8"


def _whole_lines(pieces: Iterator[bytes], path: FilePath, limit: int) -> Iterator[bytes]:
    """Regroup pieces so that each ends where a line does."""
    held: list[bytes | memoryview] = []
    for piece in pieces:
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([*held, memoryview(piece)[:end]])
            held = []
        held.append(piece[end:])
        if sum(map(len, held)) > limit:
            raise LimitError(f"{label(path)} has a line of over {limit >> 20} MB: split it")
    if rest := b"".join(held):
        yield rest


def _transcoded(pieces: Iterator[bytes], path: FilePath, encoding: str | None) -> Iterator[bytes]:
    """Recode to UTF-8 if the encoding is given or marked as UTF-16, since its line ends may not be ASCII's."""
    piece = next(pieces, b"")
    encoding = encoding or ("utf_16" if piece.startswith(_UTF16_MARKS) else None)
    if encoding is None:
        yield piece.removeprefix(codecs.BOM_UTF8)
        yield from pieces
        return
    try:
        "a".encode(encoding)
        decoder = codecs.getincrementaldecoder(encoding)()
        yield decoder.decode(piece).removeprefix("\ufeff").encode()
        yield from (decoder.decode(piece).encode() for piece in pieces)
        yield decoder.decode(b"", final=True).encode()
    except LookupError as error:
        raise InputError(f"unknown encoding {encoding!r}: use a name such as utf-8 or cp1252") from error
    except UnicodeError as error:
        raise InputError(f"{label(path)} is not {encoding} text: name its encoding with --encoding") from error


def numbered_blocks(
    path: FilePath, encoding: str | None = None, size: int = BLOCK_BYTES, line_limit: int = limits.DOCUMENT_BYTES
) -> Iterator[tuple[range, bytes]]:
    """Whole lines and their numbers, about `size` bytes at a time, as valid UTF-8 with no mark and LF line ends.

    The first block that is not ASCII settles the encoding.
    """
    settled, first = None, 1
    for block in _whole_lines(_transcoded(chunks(path, size), path, encoding), path, line_limit):
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if settled is None and not block.isascii():
            settled = "utf_8" if _is_utf8(block) else _encoding_of(block)
        if settled and not (settled == "utf_8" and _is_utf8(block)):
            try:
                block = block.decode(settled).encode()
            except UnicodeDecodeError as error:
                line = first + block.count(b"\n", 0, error.start)
                raise InputError(
                    f"{label(path)}, line {line}: these bytes are not UTF-8 text. "
                    "Save the file as UTF-8, or name its encoding with --encoding"
                ) from error
        count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) + (not block.endswith(b"\n"))
        yield range(first, first + count), block
        first += count


def utf8_blocks(
    path: FilePath, encoding: str | None = None, size: int = BLOCK_BYTES, line_limit: int = limits.DOCUMENT_BYTES
) -> Iterator[bytes]:
    return (block for _, block in numbered_blocks(path, encoding, size, line_limit))


def text_blocks(path: FilePath, encoding: str | None = None) -> Iterator[str]:
    return (block.decode() for block in utf8_blocks(path, encoding))


def read_text(path: FilePath, encoding: str | None = None, limit: int = limits.DOCUMENT_BYTES) -> str:
    return b"".join(_within(utf8_blocks(path, encoding, line_limit=limit), path, limit)).decode()


def lines(path: FilePath, encoding: str | None = None) -> Iterator[str]:
    """Each line without its end. Only CR and LF end a line: U+0085 and U+2028 are text."""
    for block in text_blocks(path, encoding):
        yield from block.removesuffix("\n").split("\n")
