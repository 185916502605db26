"""Checkpoints: the size and root of the log as a signed note (C2SP tlog-checkpoint and signed-note)."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from assurance.errors import InputError, TamperError

_ED25519 = b"\x01"


def _base64(data: bytes) -> str:
    return b64encode(data).decode()


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    def body(self) -> str:
        return f"{self.origin}\n{self.size}\n{_base64(self.root)}\n"

    def sign(self, key: Ed25519PrivateKey) -> str:
        signature = VerifierKey.of(self.origin, key).id + key.sign(self.body().encode())
        return f"{self.body()}\n— {self.origin} {_base64(signature)}\n"


@dataclass(frozen=True)
class VerifierKey:
    """A public key under the name of the log that it signs."""

    origin: str
    public: bytes

    @classmethod
    def of(cls, origin: str, key: Ed25519PrivateKey) -> Self:
        return cls(origin, key.public_key().public_bytes_raw())

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            origin, _, encoded = text.strip().split("+", 2)
            key = cls(origin, b64decode(encoded, validate=True)[1:])
            Ed25519PublicKey.from_public_bytes(key.public)
        except ValueError:
            key = None
        if key is None or str(key) != text.strip():
            raise InputError(
                "that is not a verifier key; use the `origin+id+key` line of `assure ledger key`"
            )
        return key

    @property
    def id(self) -> bytes:
        return sha256(self.origin.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.origin}+{self.id.hex()}+{_base64(_ED25519 + self.public)}"

    def open(self, note: str) -> Checkpoint:
        """The checkpoint in `note`, if this key signed it. Witnesses' signatures are skipped."""
        body, _, signatures = note.partition("\n\n")
        try:
            origin, size, root = body.split("\n")
            checkpoint = Checkpoint(origin, int(size), b64decode(root, validate=True))
            prefix = f"— {self.origin} "
            signed = [
                b64decode(line.removeprefix(prefix)) for line in signatures.splitlines() if prefix in line
            ]
        except ValueError:
            raise TamperError(
                "the checkpoint is not in the form that `assure ledger checkpoint` writes"
            ) from None
        if origin != self.origin:
            raise TamperError(f"the checkpoint is of another log than {self.origin}")
        signature = next((one[4:] for one in signed if one[:4] == self.id), b"")
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, f"{body}\n".encode())
        except InvalidSignature:
            raise TamperError(f"the checkpoint has no valid signature by the key {self.id.hex()}") from None
        return checkpoint
