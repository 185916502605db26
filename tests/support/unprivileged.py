"""Run commands in a process that file modes bind, which they do not while it is root's."""

import json
import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.support.items import CARD, WRONG, item

_NOBODY = 65534
_LOADED_ON_DEMAND = (
    "alembic.script",
    "encodings.utf_8_sig",
    "encodings.cp437",
    "jinja2",
    "psycopg",
    "sqlalchemy.dialects.postgresql",
)


def assure_unprivileged(commands, folder):
    """Each command's exit status and output, when run in `folder` by a user who is not root."""
    done = subprocess.run(
        [sys.executable, "-m", __name__, json.dumps(commands, default=str)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [tuple(result) for result in json.loads(done.stdout)]


def _run(commands):
    from click.testing import CliRunner

    from assurance.cli import main

    os.seteuid(_NOBODY if os.getuid() == 0 else os.getuid())
    results = [CliRunner().invoke(main, words) for words in commands]
    return [(result.exit_code, result.output) for result in results]


def _import_all():
    """Python itself may be installed where only root can read it."""
    import assurance

    for module in pkgutil.walk_packages(assurance.__path__, "assurance."):
        if module.name.split(".")[1] in ("audit", "calibration", "checks", "cli", "gate", "review", "text"):
            import_module(module.name)
    for name in _LOADED_ON_DEMAND:
        import_module(name)
    # The checks load their libraries when they first run.
    with TemporaryDirectory() as scratch, assurance.Assessor(ledger=Path(scratch, "ledger.db")) as assessor:
        for content in (CARD, WRONG):
            assessor.assess(item(content=content))


if __name__ == "__main__":
    with patch.dict(os.environ, clear=True):
        _import_all()
    print(json.dumps(_run(json.loads(sys.argv[1]))))
