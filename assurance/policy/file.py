"""Load a policy from a preset's name or a YAML file. A policy that cannot be used raises."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from assurance._util.yaml_file import read_mapping
from assurance.errors import PolicyError, describe
from assurance.model.settings import label
from assurance.policy.model import Policy

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.yaml"))}

PolicyLike = Policy | str | os.PathLike[str] | None


def load_policy(policy: PolicyLike = None) -> Policy:
    """`policy`, else what `ASSURANCE_POLICY` names, else the preset `default`."""
    if isinstance(policy, Policy):
        return policy
    name = os.fspath(policy or os.environ.get("ASSURANCE_POLICY") or "default")
    path = _locate(name, Path())
    try:
        loaded = Policy.model_validate(_resolve(path, ()))
    except ValidationError as error:
        raise PolicyError(f"the policy {name} cannot be used: {describe(error)}") from None
    if label(name) in PRESETS:
        return loaded.located(label(name), None)
    return loaded.located(path.name, path.parent)


def _locate(name: str, folder: Path) -> Path:
    with suppress(OSError, ValueError, RuntimeError):  # A name that no file could have.
        return PRESETS.get(label(name)) or (folder / Path(name).expanduser()).resolve(strict=True)
    raise PolicyError(f"there is no policy {name}; name a YAML file or a preset ({', '.join(PRESETS)})")


def _resolve(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """The file laid over what it extends. Every policy but `default` extends `default` unless it says."""
    if path in children:
        raise PolicyError(f"the policy {path} extends itself; end the chain at a preset")
    keys = read_mapping(path, PolicyError)
    if path == PRESETS["default"]:
        return keys
    parent = _locate(str(keys.pop("extends", None) or "default"), path.parent)
    # A file's author did not write the files that extend it.
    return _merge(_resolve(parent, (*children, path)) | {"author": None}, keys)


def _merge(base: dict[str, Any], over: dict[str, Any], at: tuple[str, ...] = ()) -> dict[str, Any]:
    """Mappings merge by key and all else replaces. A heading with nothing under it changes nothing."""
    merged = dict(base)
    for key, value in over.items():
        if isinstance(base.get(key), dict) and isinstance(value, dict | None) and not _is_schema((*at, key)):
            value = _merge(base[key], value or {}, (*at, key))
        merged[key] = value
    return merged


def _is_schema(path: tuple[str, ...]) -> bool:
    """Half of one JSON Schema laid over another is a schema that nobody wrote."""
    match path:
        case ("tools", _, "args") | (*_, "output_schema") | (*_, "tool_args" | "tool_results", _):
            return True
    return False
