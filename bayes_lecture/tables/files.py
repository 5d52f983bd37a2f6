"""A path, a pipe or standard input, as bytes that can be read more than once."""

import io
import lzma
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa

BYTE_ORDER_MARK = "\ufeff"
ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


class File:
    """A file or a folder. The end of its name says how it is compressed."""

    def __init__(self, name: str) -> None:
        self.path = Path(name).expanduser().absolute()
        if name == "-":
            self._copy(sys.stdin.buffer)
        elif not self.path.is_dir():
            with self.path.open("rb") as stream:
                if not stream.seekable():
                    self._copy(stream)

    def _copy(self, pipe: IO[bytes]) -> None:
        """A pipe goes to disk first: Parquet is read from its end, and the head of a text is read twice."""
        with tempfile.NamedTemporaryFile(delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink)
            shutil.copyfileobj(pipe, copy)

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() in (*ARROW_CODECS, ".xz", ".zip")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, decompressed."""
        suffix = self.path.suffix.lower()
        if suffix == ".zip":
            with zipfile.ZipFile(self.path) as archive, archive.open(_only_member(archive)) as stream:
                yield stream
        elif suffix == ".xz":
            with lzma.open(self.path) as stream:
                yield stream
        else:
            # Not closed here, since Arrow may still be reading ahead. It closes with its last user.
            yield pa.input_stream(self.path, compression=ARROW_CODECS.get(suffix))

    @contextmanager
    def lines(self, encoding: str) -> Iterator[Iterator[str]]:
        """The content as text, with its own line ends and without a byte-order mark."""
        try:
            with self.open() as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
                first = text.readline()
                if "\0" in first:
                    raise UnicodeError  # UTF-16 without its mark is valid UTF-8, with a NUL beside each letter.
                yield chain([first.removeprefix(BYTE_ORDER_MARK)], text)
        except UnicodeError:
            raise ValueError(
                f"The file is not {encoding.upper()} text, a workbook or Parquet. If it is text, name its encoding "
                "with --encoding: Windows and Excel often write cp1252 or utf-16."
            ) from None


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    # macOS adds hidden files of its own to an archive.
    members = [x for x in archive.infolist() if not x.is_dir() and not Path(x.filename).name.startswith(".")]
    if len(members) != 1:
        names = ", ".join(repr(x.filename) for x in members[:10])
        raise ValueError(f"The archive must hold one file, but holds {len(members)}: {names}. Unpack the one to read.")
    if members[0].flag_bits & 1:
        raise ValueError("The archive has a password. Unpack it first.")
    return members[0]
