"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
import yaml
from google.adk.agents import LlmAgent
from google.adk.apps import App

from assurance.cli import main
from assurance.gate.suite import load_suite
from assurance.policy.file import load_policy
from tests.support.cli import assure
from tests.support.items import write_policy

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
NEEDS_MORE = {"serve", "minimize", "--dataset", "ID"}
"""A command with one of these words needs a browser, a failing run, Google Cloud or the reader's own id."""


def blocks(*languages, pages=PAGES):
    return [
        pytest.param(re.sub(f"(?m)^{indent}", "", text), id=f"{page.stem}-{number}")
        for page in pages
        for number, (indent, language, text) in enumerate(FENCED.findall(page.read_text(encoding="utf-8")))
        if language in languages
    ]


def first_block(page, language):
    return blocks(language, pages=[ROOT / page])[0].values[0]


def commands(text):
    """The words of each `assure` command, and the file that its output goes to."""
    for line in re.findall(r"(?m)^(?:\$ )?assure (.*)", text.replace("\\\n", " ")):
        words = shlex.split(re.split(r" [|&]", line)[0], comments=True)
        yield (words[:-2], words[-1]) if ">" in words else (words, None)


def type_in(page):
    """Run the page's commands in order. Each must succeed and say something."""
    text = "".join(block.values[0] for block in blocks("sh", "console", pages=[ROOT / page]))
    runnable = [(words, out) for words, out in commands(text) if not NEEDS_MORE.intersection(words)]
    assert runnable
    for words, out in runnable:
        result = assure(*words)
        assert result.output and "Nothing found" not in result.output, words
        if out:
            Path(out).write_text(result.stdout, encoding="utf-8")


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs(code):
    Path("support").mkdir()
    for name in ("policy.yaml", "support/policy.yaml"):
        write_policy(name, data_class="PUBLIC")
    Path("answers.csv").write_text("id,Bot reply\nA-1,Hello!\n")
    agent = LlmAgent(name="support", model="gemini-3.5-flash")
    given = {"App": App, "agent": agent, "root_agent": agent, "__file__": "agent.py", "__name__": "example"}
    exec(compile(code, "example", "exec"), given)


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_yaml_example_is_a_policy_a_suite_or_a_workflow_step(text):
    keys = yaml.safe_load(text)
    if isinstance(keys, list):
        assert keys[0]["with"].keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()
    elif keys.keys() & {"cases", "waivers"}:
        assert load_suite({"cases": [{"case_id": "A-1"}]} | keys).cases
    else:
        Path("policy.yaml").write_text(text, encoding="utf-8")
        assert load_policy("policy.yaml").digest() != load_policy("default").digest()


@pytest.mark.parametrize("text", blocks("sh", "console"))
def test_a_shell_example_uses_commands_and_options_that_exist(text):
    for words, _ in commands(text):
        command, context = main, click.Context(main)
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
        command.make_parser(click.Context(command)).parse_args(words)


def test_the_readmes_tour_runs():
    type_in("README.md")


@pytest.mark.parametrize("page", ["audit", "batch", "ledger", "plugin", "review", "tracing"])
def test_a_pages_commands_go_on_from_the_tour(page):
    assure("demo", "--keep", "demo")
    assure("batch", "demo/queue.jsonl", "--as-of", "2027-01-02")
    type_in(f"docs/{page}.md")


def test_the_gates_example_run_passes_its_example_suite():
    for name, language in {"baseline.jsonl": "json", "candidate.jsonl": "json", "suite.yaml": "yaml"}.items():
        Path(name).write_text(first_block("docs/gate.md", language), encoding="utf-8")
    type_in("docs/gate.md")


def test_the_example_app_is_recorded_and_gated():
    shutil.copytree(ROOT / "examples", "examples")
    type_in("docs/recording.md")


def test_the_invariants_name_tests_that_exist():
    named = re.findall(r"`([\w/.]+)::(\w+)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert named
    for file, name in named:
        assert f"def {name}(" in (ROOT / "tests" / file).read_text(encoding="utf-8")


def test_the_table_of_policy_ids_is_the_codes():
    assert assure("policy", "ids").stdout in (ROOT / "docs/policy.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub("`[^`\n]*`", "", FENCED.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
