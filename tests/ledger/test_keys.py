import os
from base64 import b64encode
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from assurance import Assessor
from assurance.errors import LedgerError
from assurance.ledger import Ledger, Transaction, keys, log
from assurance.ledger.checkpoint import VerifierKey
from assurance.ledger.database import Database, _is_local, locate
from assurance.ledger.key_rotation import hand_over
from tests.support.cli import assure, assure_json
from tests.support.items import item
from tests.support.ledgers import back_up, decide, save_checkpoint, sql, use_new_key, verifier_key
from tests.support.postgres import new_schema, server_url

ROTATE = ("ledger", "rotate-key", "--by", "operator")


def test_a_secret_serves_as_the_key_and_is_stored_nowhere(location, monkeypatch):
    monkeypatch.setenv(keys.SECRET, Path(os.environ[keys.FILE]).read_text())
    monkeypatch.delenv(keys.FILE)
    decide(item())
    raw = keys.find_keys(None)[0].private_bytes_raw()
    stored = repr(sql("SELECT * FROM ledger_entries") + sql("SELECT * FROM ledger_head"))
    assert not any(one in stored for one in (raw.hex(), b64encode(raw).decode(), "PRIVATE"))
    assert not list(Path().glob("*.key"))
    assure("ledger", "verify")


def test_another_key_cannot_write(location, monkeypatch):
    decide(item())
    use_new_key(monkeypatch)
    with pytest.raises(LedgerError, match="is signed by the key"):
        decide(item("B"))


@pytest.fixture
def workstation(monkeypatch, tmp_path):
    """The folder in which this user's keys are kept."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    for name in ("K_SERVICE", "CLOUD_RUN_JOB", "CLOUD_RUN_WORKER_POOL", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "adk-assurance"


def test_a_server_on_this_machine_needs_only_its_url(workstation, monkeypatch, caplog):
    with new_schema(server_url()) as url, new_schema(server_url()) as other:
        monkeypatch.setenv("ASSURANCE_LEDGER", url)
        decide(item())
        (file,) = workstation.iterdir()
        assert str(file) in caplog.text and file.stat().st_mode & 0o777 == 0o600
        Ledger(other, create=True).close()
        assure(*ROTATE, "--ledger", other)
        decide(item("B"))
        assert assure_json("ledger", "verify")[0]["key_trusted"]
        file.unlink()
        with pytest.raises(LedgerError, match=f"restore .*{file.name}"):
            decide(item("C"))


@pytest.mark.parametrize("cloud", ["K_SERVICE", "KUBERNETES_SERVICE_HOST"])
def test_a_shared_ledger_is_not_started_on_a_throwaway_key(workstation, monkeypatch, cloud):
    monkeypatch.setenv(cloud, "test")
    with new_schema(server_url()) as url, pytest.raises(LedgerError, match="needs one signing key"):
        Ledger(url, create=True)
    assert not workstation.exists()


def test_a_server_elsewhere_is_not_taken_for_a_local_one(monkeypatch):
    monkeypatch.setenv("PGHOST", "db.example")
    remote = ["//db.example/d", "///d", "//localhost/d?host=db.example", "//localhost/d?hostaddr=192.0.2.1"]
    local = ["//localhost/d", "//[::1]:5433/d", "///d?host=/run/postgresql"]
    assert [one for one in remote + local if _is_local(locate(f"postgresql:{one}"))] == local


@pytest.mark.parametrize(
    "secret", ["not a key", "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----"]
)
def test_a_broken_key_is_named_and_not_quoted(monkeypatch, secret):
    monkeypatch.setenv(keys.SECRET, secret)
    with pytest.raises(LedgerError, match=f"^{keys.SECRET} is not an unencrypted Ed25519 key"):
        Ledger(create=True)


def test_running_writers_that_hold_both_keys_go_on_through_a_rotation(location):
    ring = Path(os.environ[keys.FILE])
    with Assessor() as running:
        running.assess(item("before"))
        old, earlier, old_pem = verifier_key(), save_checkpoint(), ring.read_bytes()
        keys.store_keys(Path("next.pem"), [Ed25519PrivateKey.generate()])
        assert "--new-key" in assure(*ROTATE, exit=2).stderr
        ring.write_bytes(old_pem + Path("next.pem").read_bytes())
        new = assure(*ROTATE, "--new-key", "next.pem").stdout.strip()
        running.assess(item("after"))
    assert old != new == verifier_key()
    assert "has had that key" in assure(*ROTATE, "--new-key", "next.pem", exit=2).stderr
    for trusted in (old, new):
        assure("ledger", "verify", "--key", trusted, "--checkpoint", earlier)
    ring.write_bytes(old_pem)
    with pytest.raises(LedgerError, match="is signed by the key"):
        decide(item("with the retired key"))


def test_a_backup_from_before_two_rotations_is_verified_written_and_exported(
    location, workstation, monkeypatch
):
    monkeypatch.delenv(keys.FILE)
    decide(item("yesterday"))
    restore, before = back_up(), verifier_key()
    keys.store_keys(Path("next.pem"), [Ed25519PrivateKey.generate()])
    assure(*ROTATE)
    assure(*ROTATE, "--new-key", "next.pem")
    decide(item("today"))
    assure("ledger", "verify", "--key", before)
    latest = verifier_key()

    restore()

    assert assure_json("ledger", "verify")[0]["key_trusted"]
    assert "give the earlier key" in assure("ledger", "verify", "--key", latest, exit=1).stderr
    decide(item("restored"))
    assure("export", "--all", "--out", "all.zip")
    assure("ledger", "verify", "--bundle", "all.zip", "--key", before)
    assert assure(*ROTATE, "--new-key", "next.pem").stdout.strip() == latest
    (file,) = Path().rglob("*.key")
    assert len(keys.find_keys(file)) == 3


def test_a_ledger_that_is_started_again_does_not_take_a_retired_key():
    decide(item())
    latest = assure(*ROTATE).stdout.strip()
    Path(".assurance/ledger.db").unlink()
    decide(item())
    assert VerifierKey.parse(verifier_key()).public == VerifierKey.parse(latest).public


def test_a_rotation_keeps_the_key_files_place_owner_and_mode(assessor):
    beside, kept = Path(".assurance/ledger.db.key"), Path("secret.key").absolute()
    beside.rename(kept)
    beside.symlink_to(kept)
    kept.chmod(0o640)
    os.chown(kept, owner := os.geteuid() or 65534, -1)
    assure(*ROTATE)
    assessor.assess(item())
    assert (len(keys.find_keys(kept)), kept.stat().st_uid, kept.stat().st_mode & 0o777) == (2, owner, 0o640)


def test_a_rotation_that_fails_before_its_commit_locks_no_one_out(assessor, monkeypatch):
    before = verifier_key()
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "flush", lambda _: (_ for _ in ()).throw(OSError("disk full")))
        assure(*ROTATE, exit=2)
    decide(item())
    assert verifier_key() == before


def test_a_key_that_was_not_handed_over_to_is_refused(location, monkeypatch):
    decide(item())
    trusted, intruder, database = verifier_key(), Ed25519PrivateKey.generate(), Database(None, create=False)
    with Ledger() as ledger, ledger.read() as view:
        at = view.checkpoint()
        frontier = view.frontier_at(at.size)
    with database.writing() as connection:
        transaction = Transaction(connection, frontier)
        transaction.append(hand_over(intruder, intruder, at, "intruder"))
        log._sign(transaction, at.origin, intruder)
    database.close()
    assert "did not hand over" in assure("ledger", "verify", "--key", trusted, exit=1).stderr
