"""Knowing a file that an earlier fit has counted, by the hash of its content."""

import hashlib
from collections.abc import Iterator

from bayes_lecture.data.storage.state import CountedFile
from bayes_lecture.tables import File, plain_errors

# Two days' short files may well begin alike.
LEAST_TELLING_BYTES = 1000
_CHUNK_BYTES = 2**20


@plain_errors()
def identified(file: File, name: str, sheet: str | None, counted: list[CountedFile]) -> CountedFile:
    """The record of a file. It is refused if it is among those `counted`, or is one of them with more rows added."""
    earlier = {(x["bytes"], x["sha256"]): x["name"] for x in counted if _may_be_one(x["sheet"], sheet)}
    sizes = sorted({size for size, _ in earlier if size >= LEAST_TELLING_BYTES}, reverse=True)
    digest, size = hashlib.sha256(), 0
    for chunk in _content(file):
        # Wherever an earlier file would end within this chunk, compare the hash so far with its.
        while sizes and sizes[-1] < size + len(chunk):
            beginning, length = digest.copy(), sizes.pop()
            beginning.update(chunk[: length - size])
            first = earlier.get((length, beginning.hexdigest()))
            if first is not None:
                raise _repeated(f"{name} begins with all the rows of {first}")
        digest.update(chunk)
        size += len(chunk)
    first = earlier.get((size, digest.hexdigest()))
    if first is not None:
        raise _repeated(f"{name} has the same content as {first}")
    return {"name": name, "sheet": sheet, "bytes": size, "sha256": digest.hexdigest()}


def _may_be_one(sheet: str | None, other: str | None) -> bool:
    return sheet is None or other is None or sheet.casefold() == other.casefold()


def _repeated(what: str) -> ValueError:
    return ValueError(f"{what}, which the earlier fit has counted already. Pass --allow-repeat if these are new rows.")


def _content(file: File) -> Iterator[bytes]:
    """Decompressed. Of a folder, each part's name and content, since a name such as shop=a holds data."""
    if file.path.is_dir():
        from bayes_lecture.tables.parquet import parts_of

        for path, keys in sorted(parts_of(file.path).items()):
            yield repr(sorted(keys.items())).encode()
            yield from _content(File(str(path)))
        return
    with file.open() as stream:
        yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")
