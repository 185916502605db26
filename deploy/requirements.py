"""Print release_agent/requirements.txt: all that the servers need, at constraints.txt's versions.

What needs what is read from the installed packages, so this asks no registry.
"""

import tomllib
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import click
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parent.parent

_SERVING = ("google-adk[a2a]", "SQLAlchemy[asyncio]")
"""The extras of two dependencies, for A2A and for sessions."""
_IMAGE = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
    "python_version": "3.11",
    "python_full_version": "3.11.9",
}


def needed() -> dict[str, str]:
    """Each package by its name, with the version that is installed."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (*project["dependencies"], *project["optional-dependencies"]["postgres"], *_SERVING)
    wanted = [Requirement(line) for line in lines]
    found: dict[str, str] = {}
    seen: set[tuple[str, str]] = set()
    while wanted:
        requirement = wanted.pop()
        name = canonicalize_name(requirement.name)
        try:
            package = distribution(name)
        except PackageNotFoundError:
            raise click.ClickException(
                f"the package {name} is missing; run `make constraints deploy-files`"
            ) from None
        found[name] = package.version
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                for one in map(Requirement, package.requires or ()):
                    if one.marker is None or one.marker.evaluate(_IMAGE | {"extra": extra}):
                        wanted.append(one)
    return found


def requirements_file() -> str:
    lines = (line.partition("==") for line in (ROOT / "constraints.txt").read_text().splitlines())
    pinned = {str(canonicalize_name(name)): version for name, _, version in lines}
    pins = [f"{name}=={pinned.get(name, installed)}\n" for name, installed in sorted(needed().items())]
    return "# Written by `make deploy-files`, from pyproject.toml and constraints.txt.\n" + "".join(pins)


if __name__ == "__main__":
    click.command()(lambda: print(requirements_file(), end=""))()
