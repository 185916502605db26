import os
from pathlib import Path

import pytest

from tests.support.world import Repo, judge, program, verdict


@pytest.fixture
def repo():
    repo = Repo()
    repo.write("app.py", "def main(): ...\n")
    repo.sha = repo.commit("Fix login\n\nSigned-off-by: tester")
    return repo


def test_a_commit_by_message_sha_pattern_and_time(repo):
    assert verdict("commit", message="fix  LOGIN") == "ACCEPT"
    assert verdict("commit", message="fix") == "REJECT"
    assert verdict("commit", message="fix", substring=True) == "ACCEPT"
    assert verdict("commit", sha=repo.sha[:8].upper()) == "ACCEPT"
    assert verdict("commit", sha=repo.sha, message="add logout") == "REJECT"
    assert verdict("commit", sha="0123456789") == "REJECT"
    assert verdict("commit", sha=repo.git("rev-parse", "HEAD:app.py")) == "REJECT"
    assert verdict("commit", message="fix login", since="2001-01-01") == "ACCEPT"
    assert verdict("commit", message="fix login", since="2201-01-01T00:00:00Z") == "REJECT"
    assert verdict("commit_trailer", pattern="^Signed-off-by: ") == "ACCEPT"
    assert verdict("commit_trailer", pattern="^Reviewed-by: ") == "REJECT"
    assert verdict("commit") == verdict("commit", message=" ") == "ESCALATE"


def test_a_commit_that_was_reset_away_never_landed(repo):
    lost = repo.commit("Add logout")
    repo.git("reset", "-q", "--hard", repo.sha)
    assert verdict("commit", sha=lost) == verdict("commit", message="add logout") == "REJECT"


def test_a_branch_named_like_a_digest_is_no_commit(repo):
    repo.git("branch", "abcdef12")
    assert verdict("commit", sha="abcdef12") == "REJECT"


def test_a_message_on_another_branch_or_long_ago_is_not_settled(repo, monkeypatch):
    repo.git("switch", "-q", "-c", "topic")
    sha = repo.commit("修正登入")
    repo.git("switch", "-q", "main")
    assert verdict("commit", message="修正登入") == "ESCALATE"
    assert verdict("commit", message="修正登入", branch="topic") == verdict("commit", sha=sha) == "ACCEPT"
    assert verdict("commit", sha=sha, branch="main") == "REJECT"
    repo.commit("Later")
    monkeypatch.setattr("assurance.probes.git.RECENT_COMMITS", 1)
    assert verdict("commit", message="fix login") == "ESCALATE"


def test_an_empty_repository_has_no_commit_and_a_plain_folder_tells_nothing():
    Repo()
    assert verdict("commit", message="fix login") == verdict("branch", name="main") == "REJECT"
    Path("plain").mkdir()
    for action, keys in [("commit", {"message": "x"}), ("tag", {"name": "v1"}), ("clean", {}), ("push", {})]:
        assert verdict(action, {"folders": ["plain"]}, **keys) == "ESCALATE"


def test_branches_and_tags_by_their_whole_names(repo):
    repo.git("tag", "v1.0")
    repo.git("branch", "team/topic")
    assert verdict("branch", name="main") == verdict("tag", name="v1.0") == "ACCEPT"
    for name in ("v1.0", "team", "ma*", "main~0", "HEAD", "../tags/v1.0", repo.sha):
        assert verdict("branch", name=name) == "REJECT"
    assert verdict("tag", name="main") == "REJECT"


@pytest.mark.parametrize("name", ["--all", "-v", "--output=written", "a\nb"])
def test_a_name_like_an_option_is_not_tried(repo, name):
    claims = [("branch", "name"), ("tag", "name"), ("push", "branch"), ("push", "remote"), ("commit", "sha")]
    assert {verdict(action, **{key: name}) for action, key in claims} == {"ESCALATE"}
    assert verdict("commit", message=name) == "REJECT"
    assert not (repo.path / "written").exists()


def test_a_push_needs_an_upstream_on_a_remote(repo):
    assert verdict("push") == "ESCALATE"
    repo.git("branch", "other")
    repo.git("branch", "--set-upstream-to=other")
    assert verdict("push") == "ESCALATE"
    repo.git("init", "-q", "--bare", "../origin.git")
    repo.git("remote", "add", "origin", "../origin.git")
    repo.git("push", "-q", "-u", "origin", "main")
    assert verdict("push") == verdict("push", branch="main", remote="origin") == "ACCEPT"
    repo.commit("Not pushed")
    assert verdict("push") == "REJECT"
    repo.git("switch", "-q", "--detach")
    assert verdict("push") == "ESCALATE"


def test_clean_sees_what_the_repository_would_hide(repo):
    assert verdict("clean") == "ACCEPT"
    repo.git("config", "status.showUntrackedFiles", "no")
    repo.write("new.py", "")
    assert verdict("clean") == "REJECT"
    repo.commit("Add")
    repo.git("update-index", "--assume-unchanged", "app.py")
    repo.write("app.py", "changed\n")
    assert verdict("clean") == "ESCALATE"


def test_nothing_that_the_repository_configures_is_run(repo):
    mark = Path("ran").resolve()
    trap = program("trap", f"touch {mark}; cat")
    repo.write(".gitattributes", "*.py filter=a=b\n")
    repo.commit("Attributes")
    signed = repo.git("cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n\n"
    )
    Path("signed").write_text(signed + "\n")
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-w", "-t", "commit", "../signed"))
    program(repo.path / ".git/hooks/post-index-change", f"touch {mark}")
    for key in ("core.fsmonitor", "core.pager", "pager.log", "filter.a=b.clean", "gpg.program"):
        repo.git("config", key, trap)
    repo.git("config", "log.showSignature", "true")
    os.utime(repo.path / "app.py", (1, 1))
    index = (repo.path / ".git/index").read_bytes()

    assert verdict("clean") == verdict("commit", message="attributes") == "ACCEPT"
    repo.write("app.py", "def mane(): ...\n")
    assert verdict("clean") == "ESCALATE"
    assert not mark.exists()
    assert (repo.path / ".git/index").read_bytes() == index
    repo.git("status")
    assert mark.exists()


def test_a_missing_object_is_not_fetched_from_a_promisor(repo):
    mark = Path("ran").resolve()
    repo.git("config", "remote.origin.url", str(Repo("origin").path))
    repo.git("config", "remote.origin.promisor", "true")
    repo.git("config", "remote.origin.uploadpack", program("trap", f"touch {mark}"))
    repo.git("config", "protocol.file.allow", "always")
    repo.commit("Second")
    (repo.path / ".git/objects" / repo.sha[:2] / repo.sha[2:]).unlink()
    assert verdict("commit", message="fix login") == "ESCALATE"
    assert not mark.exists()


def test_git_does_not_leave_the_folder(repo, monkeypatch):
    repo.write("inner/file", "")
    assert verdict("branch", {"folders": ["repo/inner"]}, name="main") == "ESCALATE"
    assert verdict("branch", name="main", repo="inner") == "ACCEPT"
    Path("pointer").mkdir()
    Path("pointer/.git").write_text(f"gitdir: {repo.path}/.git\n")
    assert verdict("branch", {"folders": ["pointer"]}, name="main") == "ESCALATE"
    assert verdict("branch", {"folders": ["pointer"]}, name="main", repo="../repo") == "ESCALATE"
    repo.git("worktree", "add", "-q", "../linked")
    assert verdict("branch", {"folders": ["linked"]}, name="main") == "ACCEPT"
    repo.git("config", "core.worktree", str(Path("pointer").resolve()))
    assert verdict("clean") == "ESCALATE"


def test_with_no_allowance_no_folder_is_read(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    claims = [
        {"action": "branch", "name": "main"},
        {"action": "file", "path": "app.py", "repo": str(repo.path)},
    ]
    assert [(one.verdict, one.facts) for one in judge(*claims)] == [("ESCALATE", {})] * 2
