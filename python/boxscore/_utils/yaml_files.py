"""Reading YAML files that may come from anyone."""

from typing import Any

from boxscore._utils.errors import InputError, import_extra
from boxscore._utils.files import PathLike, read_utf8

YAML_SUFFIXES = (".yaml", ".yml")
MAX_YAML_BYTES = 1 << 20
MAX_YAML_DEPTH = 100


def read_yaml(path: PathLike) -> dict[str, Any]:
    """Read a YAML mapping, keeping every scalar as text.

    Tags therefore do nothing, and a class called `no` or `007` keeps its name.
    """
    yaml = import_extra("yaml", "formats")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    text = read_utf8(path, max_bytes=MAX_YAML_BYTES)
    try:
        # libyaml recurses without a limit while it loads, so the depth is checked first.
        depth = 0
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_YAML_DEPTH:
                raise InputError(f"{path}: has more than {MAX_YAML_DEPTH} levels of nesting")
        content = yaml.load(text, loader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split()).replace('in "<unicode string>",', "at")
        raise InputError(f"{path}: is not valid YAML: {cause}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected YAML with keys such as names and val")
    return content
