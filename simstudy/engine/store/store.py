"""Where records are kept: in memory, or in a folder of files that are written once and never changed."""

import json
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simstudy.engine.files import FORMAT_VERSION, check_format, replacing
from simstudy.engine.store import spans
from simstudy.engine.store.records import Record
from simstudy.engine.store.spans import Span
from simstudy.errors import InputError

_MAGIC = b"simstudy-work"
#: Unsaved work is at most this old or this large. The first saves come sooner.
_SAVE_SECONDS, SAVE_BYTES = 20.0, 16 * 2**20


class Memory:
    """Keeps records for the length of one run."""

    def __init__(self) -> None:
        self._records: dict[str, list[Record]] = defaultdict(list)

    def covered(self, key: str) -> list[Span]:
        """The replicates that need no computing."""
        return []

    def add(self, key: str, record: Record) -> None:
        self._records[key].append(record)

    def save(self, only_if_due: bool = False) -> None:
        """Make what was added last."""

    def records(self, key: str) -> Iterable[Record]:
        return sorted(self._records.pop(key, ()), key=lambda record: record.start)


class Entry(NamedTuple):
    """A line of a file's index: one record and where its bytes are."""

    key: str
    start: int
    stop: int
    provisional: bool
    size: int
    checksum: int
    offset: int = 0
    file: Path = Path()


class Store(Memory):
    """A folder of work. Writers need no locks: each file has one, and equal keys hold equal values."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        #: Files that are truncated or fail a checksum. Nothing is read from them.
        self.damaged: set[Path] = set()
        self._unsaved: list[tuple[Entry, bytes]] = []
        self._unsaved_bytes, self._saved_at, self._interval = 0, time.monotonic(), 1.0
        self.files = sorted(folder.glob("*.work"))
        for file in self.files:
            try:
                self._enter(_read_index(file))
            except _Damaged:
                self.damaged.add(file)
            except FileNotFoundError:  # set aside by another process
                continue

    def verify(self, wanted: Mapping[str, list[Span]]) -> None:
        """Check the records that hold wanted replicates, and forget the files in which one is damaged."""
        for key, needed in wanted.items():
            for entry in self.entries.get(key, ()):
                if spans.without([span := (entry.start, entry.stop)], needed) != [span]:
                    try:
                        self.content(entry)
                    except _Damaged:
                        self.damaged.add(entry.file)
        if self.damaged:
            for entries in self.entries.values():
                entries[:] = [entry for entry in entries if entry.file not in self.damaged]

    def set_damaged_aside(self) -> None:
        for file in self.damaged:
            with suppress(FileNotFoundError):
                file.rename(file.with_suffix(".damaged"))

    def covered(self, key: str) -> list[Span]:
        return spans.merged((e.start, e.stop) for e in self.entries.get(key, ()) if not e.provisional)

    def missing(self, key: str, replicates: int) -> int:
        """How many of the first `replicates` have no record at all."""
        held = spans.merged((entry.start, entry.stop) for entry in self.entries.get(key, ()))
        return spans.total(spans.without([(0, replicates)], held))

    def add(self, key: str, record: Record) -> None:
        content = record.encode()
        entry = Entry(key, record.start, record.stop, record.provisional, len(content), zlib.crc32(content))
        self._unsaved.append((entry, content))
        self._unsaved_bytes += len(content)

    def save(self, only_if_due: bool = False) -> None:
        due = self._unsaved_bytes >= SAVE_BYTES or time.monotonic() - self._saved_at >= self._interval
        if not self._unsaved or (only_if_due and not due):
            return
        file = self.folder / f"{uuid.uuid4().hex}.work"
        index = json.dumps([entry[:6] for entry, _ in self._unsaved], separators=(",", ":")).encode()
        version = b"%d" % FORMAT_VERSION
        head = b"%b %b %d %d\n%b" % (_MAGIC, version, len(index), zlib.crc32(version + index), index)
        with replacing(file) as temporary, open(temporary, "wb") as stream:
            stream.writelines([head, *(content for _, content in self._unsaved)])
        saved, self._unsaved, self._unsaved_bytes = self._unsaved, [], 0
        self._enter(_located([entry for entry, _ in saved], file, len(head)))
        self._saved_at, self._interval = time.monotonic(), min(2 * self._interval, _SAVE_SECONDS)

    def records(self, key: str) -> Iterator[Record]:
        """Each replicate's record, in order. A provisional failure counts only where nothing replaced it."""
        covered, reached = self.covered(key), 0
        entries = sorted(self.entries.get(key, ()), key=lambda entry: (entry.start, -entry.stop))
        for entry in entries:
            if not entry.provisional and entry.stop > reached:
                reached = entry.stop
                yield Record.decode(self.content(entry))
        for entry in entries:
            if entry.provisional and (gaps := spans.without([(entry.start, entry.stop)], covered)):
                record = Record.decode(self.content(entry))
                yield from (record.failures_within(*gap) for gap in gaps)
                covered = spans.merged(covered + gaps)

    def content(self, entry: Entry) -> bytes:
        with suppress(FileNotFoundError), open(entry.file, "rb") as stream:
            stream.seek(entry.offset)
            if zlib.crc32(content := stream.read(entry.size)) == entry.checksum:
                return content
        raise _Damaged(f"{entry.file} is damaged or gone. Repeat the command to recompute its work.")

    def _enter(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.entries[entry.key].append(entry)


class _Damaged(InputError):
    pass


def _read_index(file: Path) -> list[Entry]:
    size = file.stat().st_size
    with open(file, "rb") as stream:
        try:
            magic, version, length, checksum = stream.readline(100).split()
            index = stream.read(min(int(length), size))
            intact = magic == _MAGIC and zlib.crc32(version + index) == int(checksum)
        except ValueError:
            intact = False
        if not intact:
            raise _Damaged
        check_format(file, version.decode())
        entries = [Entry(*line) for line in json.loads(index)]
        if stream.tell() + sum(entry.size for entry in entries) != size:
            raise _Damaged
        return list(_located(entries, file, stream.tell()))


def _located(entries: Iterable[Entry], file: Path, offset: int) -> Iterator[Entry]:
    for entry in entries:
        yield entry._replace(offset=offset, file=file)
        offset += entry.size
