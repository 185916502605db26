"""Read a YAML file that people edit, so that no line of it is silently lost."""

from pathlib import Path
from typing import Any

import yaml

from assurance.errors import AssuranceError

MAX_BYTES = 10_000_000
MAX_NODES = 1_000_000
MAX_DEPTH = 64


class _Unusable(Exception):
    pass


def _vet(text: bytes) -> None:
    """Refuse repeated keys, of which YAML keeps only the last, and nesting or aliases without end."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _Unusable(f"it nests deeper than {MAX_DEPTH} levels")
    nodes = [yaml.compose(text, yaml.CSafeLoader)]
    for node in nodes:
        if len(nodes) > MAX_NODES:
            raise _Unusable(f"it expands to more than {MAX_NODES:,} values")
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if (name := str(key.value)) in seen:
                    raise _Unusable(f"line {key.start_mark.line + 1} repeats the key `{name}`; keep one")
                seen.add(name)
                nodes.append(value)


def read_mapping(path: Path, error: type[AssuranceError]) -> dict[Any, Any]:
    """The file's top-level mapping; any problem is raised as `error`, with the file's name."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise _Unusable(f"it is larger than {MAX_BYTES:,} bytes")
        _vet(text)
        data = yaml.load(text, yaml.CSafeLoader)
    except OSError as problem:
        raise error(f"cannot read {path}: {problem.strerror}") from None
    except (_Unusable, yaml.YAMLError, ValueError) as problem:
        detail = " ".join(str(problem).replace('in "<byte string>",', "at").split())
        raise error(f"{path} is not usable YAML: {detail}") from None
    if not isinstance(data, dict) or not data:
        raise error(f"{path} is empty or is not a mapping; write it as `key: value` lines")
    return data
