"""The signing key. It comes from a secret or a file, and is never in the database."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from assurance.errors import LedgerError

SECRET = "ASSURANCE_SIGNING_KEY"
FILE = "ASSURANCE_SIGNING_KEY_FILE"


def find_key(beside: Path | None) -> Ed25519PrivateKey | None:
    """The key that the environment gives, else the one in the file `beside` the ledger, else None."""
    if secret := os.environ.get(SECRET):
        return _parse(secret.encode(), SECRET)
    if named := os.environ.get(FILE):
        return _parse(Path(named).read_bytes(), named)
    if beside and beside.exists():
        return _parse(beside.read_bytes(), str(beside))
    return None


def create_key(path: Path) -> Ed25519PrivateKey:
    """Write a new key that only its owner can read. If another process got there first, that key wins."""
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with NamedTemporaryFile(dir=path.parent, prefix=path.name) as file:
        file.write(pem)
        file.flush()
        os.fsync(file.fileno())
        # A link appears whole or not at all, and never replaces a key.
        with suppress(FileExistsError):
            path.hardlink_to(file.name)
    return _parse(path.read_bytes(), str(path))


def _parse(pem: bytes, source: str) -> Ed25519PrivateKey:
    with suppress(ValueError, TypeError):
        key = serialization.load_pem_private_key(pem, password=None)
        if isinstance(key, Ed25519PrivateKey):
            return key
    raise LedgerError(
        f"{source} is not an unencrypted Ed25519 key in PEM; "
        "restore it, or for a new ledger run `openssl genpkey -algorithm ed25519`"
    )
