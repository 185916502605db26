import json
import sys

from click.testing import CliRunner

from assurance.cli import main

ASSURE = [sys.executable, "-m", "assurance"]
"""For a test that needs a process of its own."""


def assure(*words, exit=0, input=None):
    """Run the command in this process, and require its exit status."""
    result = CliRunner().invoke(main, [str(word) for word in words], input=input, catch_exceptions=False)
    assert result.exit_code == exit, result.output
    return result


def assure_json(*words, exit=0):
    """The lines that the command prints with --json."""
    return [json.loads(line) for line in assure(*words, "--json", exit=exit).stdout.splitlines()]
