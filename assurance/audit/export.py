"""Write a bundle: some decisions with all that is on record about them, and of other records only hashes."""

import zipfile
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO

from assurance.audit import bundle
from assurance.audit.bundle import Line, Manifest, VerifiedBundle
from assurance.audit.history import decisions, read_histories
from assurance.audit.period import Period
from assurance.ledger import Ledger, View
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.entries.base import Entry
from assurance.model.entries.operation import KeyEntry
from assurance.review.packet import policy_on_record


def export(ledger: Ledger, scope: str | Period, output: IO[bytes]) -> VerifiedBundle:
    """Write the zip file for a period, or for the one decision that an id names. `output` need not seek."""
    with ExitStack() as stack:
        files: dict[str, IO[bytes]] = {
            name: stack.enter_context(TemporaryFile())
            for name in (*bundle.SEALED, bundle.MANIFEST, bundle.SIGNATURE)
        }
        with ledger.read() as view:
            key, checkpoint = view.key(), view.checkpoint()
            signer, count = ledger.signing_key(key), 0
            indexes: Iterable[int]
            if isinstance(scope, Period):
                asked, indexes = vars(scope), decisions(view, *scope.conditions())
            else:
                evidence = view.assessment(scope)
                asked, indexes = {"assessment_id": evidence.assessment_id}, [evidence.index or 0]
            files[bundle.CHECKPOINT].write(view.note().encode())
            files[bundle.KEYS].writelines(_lines(view, view.every(KeyEntry)))
            for entries in _entries(view, indexes):
                files[bundle.ENTRIES].writelines(_lines(view, entries))
                count += sum(isinstance(entry, ControlEvidence) for entry in entries)
        manifest = Manifest(format=bundle.FORMAT, decisions=count, **asked)
        files[bundle.ENTRIES].seek(0)
        files[bundle.PAGE].writelines(bundle.page_of(files[bundle.ENTRIES], manifest, checkpoint, key))
        digests = {name: bundle.digest_of(files[name]) for name in bundle.SEALED}
        manifest = manifest.model_copy(update={"files": digests})
        sealed = manifest.model_dump_json(indent=2, exclude_none=True).encode() + b"\n"
        files[bundle.MANIFEST].write(sealed)
        files[bundle.SIGNATURE].write(b64encode(signer.sign(bundle.SEAL_PREFIX + sealed)) + b"\n")
        _zip(files, output)
    return VerifiedBundle(manifest, checkpoint, key)


def _entries(view: View, indexes: Iterable[int]) -> Iterator[list[Entry]]:
    """Each decision followed by the entries about it, and each policy before its first decision."""
    written = set()
    for histories in read_histories(view, indexes):
        entries: list[Entry] = []
        for history in histories:
            if (digest := history.evidence.policy_digest) not in written:
                written.add(digest)
                entries.append(policy_on_record(view, digest))
            entries += history.entries
        yield entries


def _lines(view: View, entries: Sequence[Entry]) -> Iterator[bytes]:
    proven = view.authenticate(entries)
    for entry, texts in zip(entries, view.salted_texts(entries), strict=True):
        yield bundle.write_line(Line(entry, texts), *proven[entry.index])


def _zip(files: dict[str, IO[bytes]], output: IO[bytes]) -> None:
    with zipfile.ZipFile(output, "w") as archive:
        for name, file in files.items():
            member = zipfile.ZipInfo(name, datetime.now(UTC).timetuple()[:6])
            member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, file.seek(0, 2)
            file.seek(0)
            with archive.open(member, "w") as packed:
                copyfileobj(file, packed)
