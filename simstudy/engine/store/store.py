"""Where records are kept: in memory, or in a folder of files that are written once and never changed."""

import json
import re
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from simstudy.engine.files import FORMAT_VERSION, OWN_NAME, check_format, replacing
from simstudy.engine.identity.named_files import NamedFiles
from simstudy.engine.identity.provenance import Environment
from simstudy.engine.identity.request import PartSpec, Request
from simstudy.engine.store import spans
from simstudy.engine.store.records import Record
from simstudy.engine.store.spans import Span
from simstudy.errors import InputError

_MAGIC = b"simstudy-work"
#: Unsaved work is at most this old or this large. The first saves come sooner.
_SAVE_SECONDS, SAVE_BYTES = 20.0, 16 * 2**20
#: In place of the digest of a file that changed during a run: the work does not depend on it, or it may.
WRITTEN, EDITED = "written", "edited"


class Memory:
    """Keeps records for the length of one run."""

    def __init__(self) -> None:
        self._records: dict[str, list[Record]] = defaultdict(list)
        self._environments: set[Environment] = set()

    def covered(self, key: str) -> list[Span]:
        """The replicates that need no computing."""
        return []

    def add(self, key: str, record: Record, environment: Environment) -> None:
        self._records[key].append(record)
        self._environments.add(environment)

    def save(self, only_if_due: bool = False) -> None:
        """Make what was added last."""

    def records(self, key: str) -> Iterable[Record]:
        return sorted(self._records.pop(key, ()), key=lambda record: record.start)

    def environments(self, request: Request) -> Iterable[Environment]:
        """Those in which the results of a request were computed."""
        return self._environments


class Entry(NamedTuple):
    """A line of a file's index: one record and where its bytes are."""

    key: str
    start: int
    stop: int
    provisional: bool
    size: int
    checksum: int
    source: str = ""
    offset: int = 0
    file: Path = Path()


class Source(NamedTuple):
    """One run in one environment, whose work for a key is checked, kept or superseded as a whole."""

    time: float = 0.0
    environment: Environment = ()
    is_shard: bool = False
    #: The digest of each named file; `WRITTEN` or `EDITED` if it changed during the run.
    files: Mapping[str, str] = MappingProxyType({})


class Verdict(NamedTuple):
    """What a check found of one source's work for one key. The latest counts."""

    time: float
    #: A replicate that came out differently, or None if the work is good again.
    replicate: int | None


class Store(Memory):
    """A folder of work. Writers need no locks: each file has one."""

    def __init__(self, folder: Path, named: NamedFiles | None = None, is_shard: bool = False) -> None:
        self.folder, self._named, self._is_shard = folder, named or NamedFiles(), is_shard
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        self.sources: dict[str, Source] = defaultdict(Source)
        self.verdicts: dict[tuple[str, str], Verdict] = {}
        #: By key, the sources whose work does not count.
        self.stale: dict[str, set[str]] = defaultdict(set)
        #: The sources that this run writes as.
        self.own: dict[Environment, str] = {}
        #: Files that are truncated or fail a checksum. Nothing is read from them.
        self.damaged: set[Path] = set()
        self._unsaved: list[tuple[Entry, bytes]] = []
        self._unsaved_sources: set[str] = set()
        self._unsaved_verdicts: set[tuple[str, str]] = set()
        self._unsaved_bytes, self._saved_at, self._interval = 0, time.monotonic(), 1.0
        self._file_states: dict[str, str] | None = None
        self.files = [file for file in sorted(folder.glob("*.work")) if self._read(file)]
        self._written = {
            name for each in self.sources.values() for name, x in each.files.items() if x == WRITTEN
        }

    def select(self, request: Request, verdicts: bool = True) -> dict[str, list[str]]:
        """Leave out the work that is known to be stale for a request. By key, the files that outdate any."""
        edits: dict[str, list[str]] = defaultdict(list)
        for _, part in request.parts():
            stale = self.stale[part.key] = set(request.stale.get(part.key, ()))
            for source in {entry.source for entry in self.entries.get(part.key, ())}:
                edited = self.edited_files(request, part, source)
                edits[part.key] += edited
                if edited or (verdicts and self.witness(part.key, source) is not None):
                    stale.add(source)
        return edits

    def edited_files(self, request: Request, part: PartSpec, source: str) -> list[str]:
        """The files that a part names, and that had other content when the source computed it."""
        then = self.sources[source].files
        return [x for x in part.files if x in then and x not in self._written and then[x] != request.files[x]]

    def witness(self, key: str, source: str) -> int | None:
        """The replicate by which a check found this work stale, if one did."""
        return self.verdicts.get((key, source), Verdict(0, None)).replicate

    def judge(self, key: str, source: str, witness: int | None) -> None:
        """Supersede some work, or with None take it back into use."""
        latest = self.verdicts.get((key, source), Verdict(0, None)).time  # clocks differ between machines
        self.verdicts[key, source] = Verdict(max(time.time(), latest + 1e-3), witness)
        self._unsaved_verdicts.add((key, source))
        (self.stale[key].discard if witness is None else self.stale[key].add)(source)

    def declare(self, names: Iterable[str], state: str) -> None:
        """Settle what became of named files that changed during this run."""
        self._file_states = (self._file_states or self._named.digests) | dict.fromkeys(names, state)
        self._unsaved_sources.update(self.own.values())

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

    def usable(self, key: str) -> list[Entry]:
        return [entry for entry in self.entries.get(key, ()) if entry.source not in self.stale[key]]

    def covered(self, key: str) -> list[Span]:
        return spans.merged((e.start, e.stop) for e in self.usable(key) if not e.provisional)

    def missing(self, key: str, replicates: int) -> int:
        """How many of the first `replicates` have no record at all."""
        held = spans.merged((entry.start, entry.stop) for entry in self.usable(key))
        return spans.total(spans.without([(0, replicates)], held))

    def environments(self, request: Request) -> Iterable[Environment]:
        entries = (entry for _, part in request.parts() for entry in self.usable(part.key))
        return [
            self.sources[each].environment
            for each in {e.source for e in entries if e.start < request.replicates}
        ]

    def add(self, key: str, record: Record, environment: Environment) -> None:
        if environment not in self.own:
            self.own[environment] = uuid.uuid4().hex[:16]
            self.sources[self.own[environment]] = Source(0, environment, self._is_shard)
        content = record.encode()
        about = record.start, record.stop, record.provisional, len(content), zlib.crc32(content)
        self._hold(Entry(key, *about, self.own[environment]), content)

    def copy(self, entry: Entry) -> None:
        """Save a record again, with all that is known of it, so that its file can go."""
        self._hold(entry, self.content(entry))
        self._unsaved_verdicts |= {(entry.key, entry.source)} & self.verdicts.keys()

    def save(self, only_if_due: bool = False) -> None:
        due = self._unsaved_bytes >= SAVE_BYTES or time.monotonic() - self._saved_at >= self._interval
        if not (self._unsaved_sources or self._unsaved_verdicts) or (only_if_due and not due):
            return
        self._stamp_own_sources()
        content = {
            "records": [entry[:7] for entry, _ in self._unsaved],
            "sources": {name: self.sources[name] for name in self._unsaved_sources},
            "verdicts": [[*work, *self.verdicts[work]] for work in self._unsaved_verdicts],
        }
        file = self.folder / f"{uuid.uuid4().hex}.work"
        index = json.dumps(content, separators=(",", ":"), default=dict).encode()
        version = b"%d" % FORMAT_VERSION
        head = b"%b %b %d %d\n%b" % (_MAGIC, version, len(index), zlib.crc32(version + index), index)
        with replacing(file) as temporary, open(temporary, "wb") as stream:
            stream.writelines([head, *(content for _, content in self._unsaved)])
        saved, self._unsaved, self._unsaved_bytes = self._unsaved, [], 0
        self._unsaved_sources, self._unsaved_verdicts = set(), set()
        self._enter([entry for entry, _ in saved], file, len(head))
        self._saved_at, self._interval = time.monotonic(), min(2 * self._interval, _SAVE_SECONDS)

    def records(self, key: str) -> Iterator[Record]:
        """Each replicate's record, in order. A provisional failure counts only where nothing replaced it."""
        for entry, gaps in self.chosen(key):
            record = Record.decode(self.content(entry))
            yield from [record.failures_within(*gap) for gap in gaps] if entry.provisional else [record]

    def chosen(self, key: str) -> Iterator[tuple[Entry, list[Span]]]:
        """The entries that `records` reads, and for a provisional one the replicates that it stands for."""
        # The earliest work counts, so that later runs do not change what stands behind earlier results.
        entries = sorted(self.usable(key), key=lambda x: (self.sources[x.source].time, x.source, x.start))
        covered: list[Span] = []
        final, reached = [], 0
        for _, group in groupby((x for x in entries if not x.provisional), lambda entry: entry.source):
            final += (added := [x for x in group if spans.without([(x.start, x.stop)], covered)])
            covered = spans.merged(covered + [(x.start, x.stop) for x in added])
        for entry in sorted(final, key=lambda entry: (entry.start, -entry.stop)):
            if entry.stop > reached:
                reached = entry.stop
                yield entry, []
        for entry in entries:
            if entry.provisional and (gaps := spans.without([(entry.start, entry.stop)], covered)):
                yield entry, gaps
                covered = spans.merged(covered + gaps)

    def content(self, entry: Entry) -> bytes:
        with suppress(FileNotFoundError), open(entry.file, "rb") as stream:
            stream.seek(entry.offset)
            if zlib.crc32(content := stream.read(entry.size)) == entry.checksum:
                return content
        raise _Damaged(f"{entry.file} is damaged or gone. Repeat the command to recompute its work.")

    def _hold(self, entry: Entry, content: bytes) -> None:
        self._unsaved.append((entry, content))
        self._unsaved_sources.add(entry.source)
        self._unsaved_bytes += len(content)

    def _stamp_own_sources(self) -> None:
        """A file that changes from the start is taken for a log. A later change may be an edit."""
        if self.own:
            states = self._file_states or self._named.digests
            changed = [name for name in self._named.changed() if states[name] == self._named.digests[name]]
            self.declare(changed, WRITTEN if self._file_states is None else EDITED)
        for name in self.own.values():
            self.sources[name] = self.sources[name]._replace(time=time.time(), files=self._file_states or {})

    def _read(self, file: Path) -> bool:
        """Take in a file's index, and say whether the file is one of ours."""
        try:
            index, entries, offset = _read_index(file)
        except _Damaged:
            self.damaged |= {file} if re.fullmatch(OWN_NAME, file.stem) else set()
            return file in self.damaged
        except FileNotFoundError:  # set aside by another process
            return False
        self._enter(entries, file, offset)
        for name, (saved, environment, *rest) in index.get("sources", {}).items():
            if saved >= self.sources[name].time:
                self.sources[name] = Source(saved, tuple(map(tuple, environment)), *rest)
        for key, source, *verdict in index.get("verdicts", ()):
            if verdict[0] > self.verdicts.get((key, source), Verdict(0, None)).time:
                self.verdicts[key, source] = Verdict(*verdict)
        return True

    def _enter(self, entries: Iterable[Entry], file: Path, offset: int) -> None:
        for entry in entries:
            self.entries[entry.key].append(entry._replace(offset=offset, file=file))
            offset += entry.size


class _Damaged(InputError):
    pass


def _read_index(file: Path) -> tuple[dict[str, Any], list[Entry], int]:
    """The index, its entries, and where their bytes begin."""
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
        content = json.loads(index)
        content = {"records": content} if version == b"1" else content
        entries = [Entry(*line) for line in content["records"]]
        if stream.tell() + sum(entry.size for entry in entries) != size:
            raise _Damaged
        return content, entries, stream.tell()
