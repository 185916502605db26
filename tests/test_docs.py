"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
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


def blocks(*languages, pages=PAGES):
    return [
        pytest.param(re.sub(f"(?m)^{indent}", "", text), id=f"{page.stem}-{number}")
        for page in pages
        for number, (indent, language, text) in enumerate(FENCED.findall(page.read_text(encoding="utf-8")))
        if language in languages
    ]


def commands(text):
    for line in re.findall(r"(?m)^(?:\$ )?assure (.*)", text.replace("\\\n", " ")):
        yield shlex.split(re.split(r" [|>&]", line)[0], comments=True)


@pytest.mark.parametrize("code", blocks("python"))
def test_a_python_example_runs(code):
    write_policy(data_class="PUBLIC")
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
    for words in commands(text):
        command, context = main, click.Context(main)
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
        command.make_parser(click.Context(command)).parse_args(words)


def test_the_readmes_tour_runs():
    tour = [words for block in blocks("sh", pages=PAGES[:1]) for words in commands(block.values[0])]
    outputs = [assure(*words).stdout for words in tour]
    assert len(outputs) > 3 and all(outputs)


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
