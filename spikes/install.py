"""Does the package work once installed outside the checkout?

    python -m spikes.install

Installs the committed tree into new environments, from a built wheel and from a git URL, and runs
`assure demo` in an empty folder. Writes evidence/install.json, and exits 1 if the demo fails, imports
ADK or, unless `--untimed`, takes 2 s.
"""

import json
import platform
import subprocess
import sys
import time
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PIP = ["-m", "pip", "--quiet"]


def try_demo(requirement: str, folder: Path) -> dict[str, Any]:
    venv.create(folder, with_pip=True)
    python, empty = folder / "bin" / "python", folder / "empty"
    subprocess.run(
        [python, *PIP, "install", "--constraint", ROOT / "constraints.txt", requirement], check=True
    )
    empty.mkdir()
    start = time.perf_counter()
    subprocess.run([folder / "bin" / "assure", "demo"], cwd=empty, check=True, capture_output=True)
    seconds = time.perf_counter() - start
    traced = subprocess.run(
        [python, "-X", "importtime", "-m", "assurance", "demo"], cwd=empty, check=True, capture_output=True
    )
    return {"first_run_seconds": round(seconds, 2), "imports_adk": b"google.adk" in traced.stderr}


def main() -> int:
    url = f"git+{ROOT.as_uri()}"
    with TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "--wheel-dir", scratch, url], check=True)
        sources = {"wheel": str(next(Path(scratch).glob("*.whl"))), "git_url": url}
        runs = {name: try_demo(source, Path(scratch, name)) for name, source in sources.items()}
    text = json.dumps({"python": platform.python_version(), **runs}, indent=1)
    (ROOT / "evidence" / "install.json").write_text(text + "\n")
    print(text)
    slow = "--untimed" not in sys.argv and any(run["first_run_seconds"] >= 2 for run in runs.values())
    return int(slow or any(run["imports_adk"] for run in runs.values()))


if __name__ == "__main__":
    raise SystemExit(main())
