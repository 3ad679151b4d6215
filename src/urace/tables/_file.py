"""The bytes of a file or of standard input, unpacked, and the text in them.

A file is known by its first bytes, never by its name: exports are often misnamed.
"""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TextIO, TypeVar

from urace.display.words import listed
from urace.tables import _limits as limits
from urace.tables._table import FileError

T = TypeVar("T")
CHUNK_CHARACTERS = 4 * 2**20
_PACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
}
_MARKS = {  # UTF-32's begins with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_INSPECT_PARTS = {"_journal/start.json", "summaries.json"}
DAMAGE = (EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError)


class InputFile:
    """A local file that can be read more than once. ``advance`` is told the bytes read of it."""

    def __init__(self, path: Path, advance: Callable[[int], None]) -> None:
        self.path = path
        self.advance = advance
        self.packed = False
        with self.opened() as stream:
            self.head = stream.read(4096)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The unpacked contents, from their start."""
        with ExitStack() as stack:
            file = stack.enter_context(self.path.open("rb"))
            try:
                stream = stack.enter_context(_unpack(file))
                self.packed = stream is not file
                yield io.BufferedReader(_Metered(stream, lambda: self.advance(file.tell())), 2**18)
            except DAMAGE as error:
                raise FileError(f"it is damaged or cut short ({error}).") from None

    def is_inspect_archive(self) -> bool:
        """Whether it is one of Inspect's ``.eval`` files."""
        if self.packed or not self.head.startswith(b"PK\x03\x04"):
            return False
        with zipfile.ZipFile(self.path) as archive:
            return bool(_INSPECT_PARTS & set(archive.namelist()))

    def whole(self) -> bytes:
        """The unpacked contents as bytes, for the formats that cannot be streamed."""
        contents = io.BytesIO()
        with self.opened() as stream:
            while block := stream.read(2**22):
                limits.check_size(contents.tell() + len(block), limits.IN_MEMORY_BYTES)
                contents.write(block)
        return contents.getvalue()

    @contextmanager
    def text(self, encoding: str) -> Iterator[TextIO]:
        """The contents as text. Lines end at line feeds, or at returns if the first does."""
        has_feeds = re.match(rb"[^\r\n]*(\r\0*)?\n", self.head)
        with self.opened() as stream:
            yield io.TextIOWrapper(stream, encoding, newline="\n" if has_feeds else None)

    def decoded(self, read: Callable[[str], T], encoding: str | None) -> tuple[T, str | None]:
        """What ``read(encoding)`` gives in the first encoding that fits, and which if a guess."""
        guesses = ["cp1252", "latin-1"]
        known = encoding or _wide_encoding(self.head)
        if known is None and _is_binary(self.head):
            raise FileError(
                "it is not a table that urace reads. Save it as CSV, Parquet, xlsx or JSON Lines "
                "(plain, or packed by gzip, bzip2, xz or zip), or pipe it in and give - for FILE."
            )
        for attempt in [known] if known else ["utf-8-sig", *guesses]:
            try:
                return read(attempt), attempt if known is None and attempt in guesses else None
            except UnicodeError:
                continue
        raise FileError(f"it is not valid {known} text. Name its encoding with --encoding.")


class _Metered(io.RawIOBase):
    """Counts what is unpacked, so that a small archive cannot go on for ever."""

    def __init__(self, stream: IO[bytes], report: Callable[[], None]) -> None:
        self._stream, self._report, self._size = stream, report, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._stream.read(len(buffer))
        buffer[: len(block)] = block
        self._size += len(block)
        limits.check_size(self._size, limits.UNPACKED_BYTES)
        self._report()
        return len(block)


def _unpack(file: IO[bytes]) -> IO[bytes]:
    magic = file.read(8)
    file.seek(0)
    for prefix, unpack in _PACKERS.items():
        if magic.startswith(prefix):
            return unpack(file)
    if not magic.startswith(b"PK\x03\x04"):
        return file
    archive = zipfile.ZipFile(file)
    if (_WORKBOOK_PARTS | _INSPECT_PARTS) & set(archive.namelist()):
        file.seek(0)
        return file
    members = [  # macOS adds hidden files of its own
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        names = listed([member.filename for member in members]) or "nothing"
        raise FileError(f"the archive holds {names}, not one file. Unpack it, and name one.")
    limits.check_size(members[0].file_size, limits.UNPACKED_BYTES)
    try:
        return archive.open(members[0])
    except RuntimeError:
        raise FileError("the archive needs a password or a rare method. Unpack it first.") from None


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)  # digits have a zero byte in UTF-16
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_binary(head: bytes) -> bool:
    controls = sum(byte < 9 or 13 < byte < 26 for byte in head)
    return controls > 2 + len(head) / 25


@contextmanager
def local_file(name: str) -> Iterator[Path]:
    """A path that can be reopened. Standard input ("-") and pipes are first copied to one."""
    with ExitStack() as stack:
        try:
            stream = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
            if name != "-" and os.path.isfile(name):
                path = Path(name).absolute()
            else:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")
                with path.open("wb") as copy:
                    shutil.copyfileobj(_Metered(stream, lambda: None), copy)
        except OSError as error:
            raise FileError(f"it cannot be read: {error.strerror or error}.") from None
        yield path


def line_blocks(text: TextIO) -> Iterator[list[str]]:
    """The lines of a text without their ends, a few megabytes at a time."""
    lines_read = 0
    while block := text.read(CHUNK_CHARACTERS):
        block += text.readline(limits.LINE_CHARACTERS + 1)
        if "\r" in block:
            block = block.replace("\r\n", "\n")
        lines = block.removesuffix("\n").split("\n")
        if len(longest := max(lines, key=len)) > limits.LINE_CHARACTERS:
            raise FileError(
                f"line {lines_read + lines.index(longest) + 1} is longer than "
                f"{limits.LINE_CHARACTERS:,} characters, which is the limit."
            )
        lines_read += len(lines)
        limits.check_shape(lines_read, 1)
        # Joined files keep their byte-order marks, and old exports pad with NUL or end in Ctrl-Z.
        if any(mark in block for mark in "\ufeff\0\x1a"):
            lines = [line.replace("\ufeff", "").replace("\0", "").rstrip("\x1a") for line in lines]
        yield lines
