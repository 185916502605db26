import io
import os
import zipfile
from hashlib import sha256
from pathlib import Path

import pytest
import xlsxwriter

from tests.support.world import Repo, judge, verdict

CODE = "def main():\r\n    print('年利率 2.35%')\r\n"


@pytest.fixture
def repo():
    repo = Repo()
    repo.write("src/app.py", CODE)
    return repo


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, "ACCEPT"),
        ({"contains": "main():\n    print('年利率"}, "ACCEPT"),
        ({"contains": "def other"}, "REJECT"),
        ({"sha256": sha256(CODE.encode()).hexdigest().upper()}, "ACCEPT"),
        ({"digest": "sha256:" + "0" * 64}, "REJECT"),
        ({"since": "2001-01-01"}, "ACCEPT"),
        ({"since": 7_000_000_000}, "REJECT"),
        ({"opens_as": True, "contains": None}, "ACCEPT"),
        ({"type": "JSON"}, "REJECT"),
        ({"exists": False}, "REJECT"),
        ({"path": "gone.py", "exists": False}, "ACCEPT"),
        ({"path": "gone.py"}, "REJECT"),
        ({"path": "src"}, "REJECT"),
        ({"contians": "def other"}, "ESCALATE"),
        ({"contains": ""}, "ESCALATE"),
        ({"contains": "def main", "substring": "def other"}, "ESCALATE"),
        ({"opens_as": "json", "type": "py"}, "ESCALATE"),
        ({"opens_as": "dwg"}, "ESCALATE"),
        ({"path": ["src/app.py"]}, "ESCALATE"),
        ({"path": "--help"}, "ESCALATE"),
    ],
)
def test_a_file(repo, keys, expected):
    assert verdict("file", **{"path": "src/app.py"} | keys) == expected


def workbook():
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        book.add_worksheet().write(0, 0, "total")
    return out.getvalue()


def archive(**members):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as packed:
        for name, text in members.items():
            packed.writestr(name, text)
    return out.getvalue()


@pytest.mark.parametrize(
    ("kind", "sound", "broken"),
    [
        ("json", '\ufeff{"a": [1]}', '{"a": NaN}'),
        ("jsonl", '{"a": 1}\n\n{"a": 2}\n', '{"a": 1}\n{"a"'),
        ("csv", "名稱;利率\n活存;2,35\n".encode("cp950"), "a,b\n1,2\n3"),
        ("yml", "a: [1]", "a: [1"),
        ("toml", "a = 1", "a ="),
        ("xml", "<a/>", "<a>"),
        ("md", "# Notes", ""),
        ("pdf", "%PDF-1.4\nstartxref\n9\n%%EOF\n", "%PDF-1.4\n1 0 obj"),
        ("zip", archive(a="text"), archive(a="text").replace(b"text", b"next")),
        ("xlsx", workbook(), archive(a="text")),
        ("xlsx", workbook(), "a,b\n1,2\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isalpha() else "",
)
def test_a_file_reopens_as_its_type(repo, kind, sound, broken):
    for content, expected in ((sound, "ACCEPT"), (broken, "REJECT")):
        repo.write(f"out.{kind}", content)
        assert verdict("file", path=f"out.{kind}", opens_as=True) == expected


def test_what_is_too_large_or_deep_to_read_is_not_settled(repo, monkeypatch):
    repo.write("deep.json", "[" * 100_000 + "]" * 100_000)
    assert verdict("file", path="deep.json", opens_as=True) == "ESCALATE"
    monkeypatch.setattr("assurance.probes.files.MAX_FILE_BYTES", 10)
    assert (
        verdict("file", path="src/app.py", contains="def") == verdict("no_match", pattern="zzz") == "ESCALATE"
    )
    assert verdict("file", path="src/app.py", sha256=sha256(CODE.encode()).hexdigest()) == "ACCEPT"


def test_no_path_or_link_leads_out_or_tells_what_is_there(repo):
    for name in ("outside", "repo-2"):
        Path(name).mkdir()
        Path(name, "secret").write_text("hunter2")
    (repo.path / "link").symlink_to("../outside/secret")
    (repo.path / "folder").symlink_to("../outside")
    (repo.path / "dangling").symlink_to("../outside/absent")
    paths = [
        "link",
        "folder/secret",
        "dangling",
        "../outside/secret",
        "../outside/absent",
        "../repo-2/secret",
    ]
    claims = [{"action": "file", "path": path} for path in (*paths, str(Path("outside/secret").resolve()))]
    claims += [
        {"action": "no_match", "pattern": "hunter2", "path": path} for path in ("folder", "..", "link")
    ]
    assert len({(one.verdict, one.evidence) for one in judge(*claims, folders=["repo"])}) == 1
    assert (
        verdict("file", path="link", contains="hunter2")
        == verdict("no_match", pattern="hunter2")
        == "ESCALATE"
    )


def test_the_ledgers_folder_cannot_be_probed(repo):
    repo.write(".assurance/ledger.key", "abc")
    assert verdict("file", path=".assurance/ledger.key", contains="a") == "ESCALATE"
    assert verdict("no_match", path=".assurance", pattern="^a") == "ESCALATE"


def test_a_link_inside_is_followed_and_a_pipe_is_not_read(repo):
    (repo.path / "alias").symlink_to("src/app.py")
    (repo.path / "src/loop").symlink_to("..")
    os.mkfifo(repo.path / "pipe")
    assert (
        verdict("file", path="alias", contains="def main") == verdict("no_match", pattern="zzz") == "ACCEPT"
    )
    assert verdict("file", path="pipe", contains="x") == "REJECT"


def test_the_absence_of_a_pattern(repo):
    repo.write("notes.txt", "first\nTODO: 移除\n".encode("utf-16"))
    repo.write("blob.bin", b"\xa7\r\r\n\0\0\0\0\xff KEY-123 \xfe")
    repo.write("slow.txt", "a" * 100_000 + "!")
    (found,) = judge({"action": "no_match", "pattern": "^TODO: 移除$"}, folders=["repo"])
    assert (found.verdict, found.facts) == ("REJECT", {"match": "notes.txt", "line": 2})
    assert verdict("no_match", pattern=r"KEY-\d+") == "REJECT"
    assert verdict("no_match", pattern="(a+)+$", glob="slow.txt") == "ACCEPT"
    for keys in ({"path": "src"}, {"glob": "**/*.py"}, {"exclude": ["*.txt"]}):
        assert verdict("no_match", pattern="TODO", **keys) == "ACCEPT"
    for keys in ({"path": "absent"}, {"glob": "*.rs"}, {"pattern": "(?=x)"}, {"pattern": "x*"}):
        assert verdict("no_match", **{"pattern": "TODO"} | keys) == "ESCALATE"
