"""The format of an export, and its verification with nothing but a public key. docs/ledger.md specifies it.

A proof shows that an entry is in the log, but not that none was left out. So the ledger's key also
signs the manifest, which fixes what was asked for and the bytes of every other file.
"""

import zipfile
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from hashlib import file_digest, sha256
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

import orjson

from assurance.audit.page import render_page
from assurance.audit.period import Period
from assurance.errors import InputError, TamperError
from assurance.ledger.checkpoint import Checkpoint, VerifierKey
from assurance.ledger.key_rotation import succession
from assurance.ledger.merkle import proves_inclusion
from assurance.ledger.texts import Salted, decoded, names_of
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.entries.base import Entry, parse_entry
from assurance.model.entries.operation import Erasure, KeyEntry, PolicyEntry
from assurance.model.results import FrozenModel
from assurance.review.packet import Packet, assemble

FORMAT = 1
MANIFEST, SIGNATURE = "manifest.json", "manifest.sig"
CHECKPOINT, KEYS, ENTRIES, PAGE = SEALED = ("checkpoint", "keys.jsonl", "entries.jsonl", "page.html")
SEAL_PREFIX = b"adk-assurance bundle\n"

_LITTER = {".DS_Store"}
"""What a file manager leaves in a folder that it has shown."""
_MOST_UNSIGNED_BYTES = 10_000_000
"""What is read into memory before any signature has been checked."""


class Manifest(FrozenModel):
    format: int
    assessment_id: str | None = None
    """The one decision that was asked for; without it, all those of the period."""
    since: str | None = None
    before: str | None = None
    decisions: int = 0
    files: dict[str, str] = {}
    """The SHA-256 of each of the other files."""

    @property
    def title(self) -> str:
        if self.assessment_id:
            return "The record of one decision"
        return f"The record of {self.decisions:,} decisions {Period(self.since, self.before)}"


class Line(NamedTuple):
    entry: Entry
    texts: dict[str, Salted]


class VerifiedBundle(NamedTuple):
    manifest: Manifest
    checkpoint: Checkpoint
    key: VerifierKey


def write_line(line: Line, body: bytes, proof: list[bytes]) -> bytes:
    fields = {
        "index": line.entry.index,
        "entry": body.decode(),
        "proof": [b64encode(node).decode() for node in proof],
        "texts": {
            role: {"salt": salt.hex(), "text": text.decode()} for role, (salt, text) in line.texts.items()
        },
    }
    return orjson.dumps(fields) + b"\n"


def _read_line(raw: bytes, checkpoint: Checkpoint) -> Line:
    fields = orjson.loads(raw)
    index, body, proof = int(fields["index"]), fields["entry"].encode(), list(map(b64decode, fields["proof"]))
    if not proves_inclusion(body, index, checkpoint.size, proof, checkpoint.root):
        raise TamperError(f"the bundle's checkpoint does not vouch for entry {index}")
    entry = parse_entry(body)
    texts = {
        role: Salted(bytes.fromhex(one["salt"]), one["text"].encode())
        for role, one in fields["texts"].items()
    }
    if texts and names_of(texts) != entry.texts:
        raise TamperError(f"a text of entry {index} is not the one that the entry names")
    return Line(entry, texts)


def _packets(lines: Iterable[Line], manifest: Manifest) -> Iterator[Packet]:
    policies: dict[str, PolicyEntry] = {}
    count, last = 0, -1
    for assessment_id, group in groupby(lines, lambda line: line.entry.assessment_id):
        entries, texts = zip(*group, strict=True)
        if assessment_id is None:
            policies |= {entry.policy_digest: entry for entry in entries if isinstance(entry, PolicyEntry)}
            continue
        evidence, indexes = entries[0], [entry.index for entry in entries]
        if not isinstance(evidence, ControlEvidence) or indexes != sorted(set(indexes)) or indexes[0] <= last:
            raise TamperError(f"entry {evidence.index} is out of place in the bundle")
        period = Period(manifest.since, manifest.before)
        if manifest.assessment_id not in (None, assessment_id) or evidence.time not in period:
            raise TamperError(f"entry {evidence.index} is not among what the manifest says was asked for")
        erased = {index for entry in entries if isinstance(entry, Erasure) for index in entry.erased}
        for entry, own in zip(entries, texts, strict=True):
            if entry.texts and not own and entry.index not in erased:
                raise TamperError(f"the texts of entry {entry.index} are left out, with no erasure on record")
        yield assemble(evidence, entries, list(map(decoded, texts)), policies)
        count, last = count + 1, indexes[0]
    if count != manifest.decisions:
        raise TamperError(f"the manifest counts {manifest.decisions} decisions, and the bundle has {count}")


def page_of(
    entries: IO[bytes], manifest: Manifest, checkpoint: Checkpoint, key: VerifierKey
) -> Iterator[bytes]:
    """The one page that these entries give. It proves each entry as it goes."""
    packets = _packets((_read_line(raw, checkpoint) for raw in entries), manifest)
    return (piece.encode() for piece in render_page(packets, manifest.title, checkpoint, key))


def verify_bundle(path: Path, trusted: VerifierKey) -> VerifiedBundle:
    """Raise `TamperError` unless the zip file, or its unpacked folder, is whole and from `trusted`."""
    with ExitStack() as stack:
        try:
            archive = None if path.is_dir() else stack.enter_context(zipfile.ZipFile(path))
            names = archive.namelist() if archive else {file.name for file in path.iterdir()} - _LITTER
            # A second file of one name, or one beside them, could be the page that a person opens.
            if sorted(names) != sorted(expected := (MANIFEST, SIGNATURE, *SEALED)):
                raise TamperError(
                    f"a bundle holds these files once each, and no other: {', '.join(expected)}"
                )
            files = {
                name: stack.enter_context(archive.open(name) if archive else (path / name).open("rb"))
                for name in names
            }
            return _verify(files, trusted)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
            raise TamperError(f"{path} is damaged, or is no bundle from `assure export`") from None
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
            raise TamperError("a file of the bundle is not in the form that it was written in") from None


def _verify(files: dict[str, IO[bytes]], trusted: VerifierKey) -> VerifiedBundle:
    note, key_lines, sealed, signature = (
        files[name].read(_MOST_UNSIGNED_BYTES) for name in (CHECKPOINT, KEYS, MANIFEST, SIGNATURE)
    )
    # 1. The keys lead from the trusted one to the one that signed the checkpoint and the manifest.
    claimed = Checkpoint.claimed(note.decode())
    named = (_read_line(raw, claimed).entry for raw in key_lines.splitlines())
    key = succession([entry for entry in named if isinstance(entry, KeyEntry)], [trusted])[-1]
    checkpoint = key.open(note.decode())
    if not key.signed(SEAL_PREFIX + sealed, b64decode(signature.strip(), validate=True)):
        raise TamperError(f"{MANIFEST} was changed after it was signed")
    if orjson.loads(sealed)["format"] != FORMAT:
        raise InputError("the bundle was written by a later release; upgrade adk-assurance")
    # 2. The files are those that were signed.
    manifest = Manifest.model_validate_json(sealed)
    for name in SEALED:
        if digest_of(files[name]) != manifest.files[name]:
            raise TamperError(f"{name} was changed after the bundle was signed")
    # 3. Each entry and text is in the log, and the page says just that, whatever the key's holder signed.
    page = sha256()
    for piece in page_of(files[ENTRIES], manifest, checkpoint, key):
        page.update(piece)
    if page.hexdigest() != manifest.files[PAGE]:
        raise TamperError(f"{PAGE} does not say what the entries prove")
    return VerifiedBundle(manifest, checkpoint, key)


def digest_of(file: IO[bytes]) -> str:
    """Of the whole file, which is left ready to be read again."""
    file.seek(0)
    digest: str = file_digest(file, sha256).hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return digest
