"""Parses the YAML of settings, and refuses what is too deep or too large to be any."""

import re
from collections import Counter
from typing import Any

import yaml

DEEPEST = 20
MOST_REPEATED = 100_000  # characters that aliases stand for


class TooLarge(yaml.YAMLError):
    """Its text continues a sentence about the file."""


class _Loader(yaml.SafeLoader):
    """Leaves `no`, `007` and `1.50` as text, for each setting's own type to interpret."""

    yaml_implicit_resolvers: Any = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """PyYAML would let a repeated heading silently drop all that stood under the first."""
        mapping = super().construct_mapping(node, deep)
        keys = Counter(str(key.value) for key, _ in node.value)
        if repeated := [key for key, times in keys.items() if times > 1]:
            raise yaml.YAMLError(f"`{repeated[0]}` is given twice; put its settings in one place")
        return mapping


_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(~|null|)$"), ["~", "n", ""])
_Loader.add_implicit_resolver("tag:yaml.org,2002:int", re.compile(r"^(0|-?[1-9]\d*)$"), list("-0123456789"))


def parse(text: str | bytes, depth: int = 0) -> Any:
    """`depth` is how far down in the settings the text belongs."""
    _check_size(text, depth)
    try:
        return yaml.load(text, _Loader)
    except (ValueError, LookupError, AttributeError) as error:  # from a value that does not suit its !!tag
        raise yaml.YAMLError(f"a value cannot be read ({error})") from None


def _check_size(text: str | bytes, depth: int) -> None:
    """Goes by the parser's events, before anything recurses or any alias is expanded."""
    anchors: dict[str | None, tuple[int, int]] = {}  # each one's size, and how many levels it holds
    unclosed: list[tuple[str | None, int, int]] = []  # anchor, the size before it, its deepest level so far
    size = repeated = 0
    for event in yaml.parse(text, _Loader):
        level = depth + len(unclosed)
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, size, level))
            size, level = size + 1, level + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, level = unclosed.pop()
            anchors[anchor] = size - before, level - depth - len(unclosed)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) + 1, 0
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in unclosed):
                raise TooLarge(f"has an alias, *{event.anchor}, inside its own anchor")
            added, levels = anchors.get(event.anchor, (0, 0))
            size, repeated, level = size + added, repeated + added, level + levels
        if unclosed:
            anchor, before, deepest = unclosed[-1]
            unclosed[-1] = anchor, before, max(deepest, level)
        if level > DEEPEST:
            raise TooLarge(f"is nested over {DEEPEST} levels deep, which no setting is")
        if repeated > MOST_REPEATED:
            raise TooLarge(
                f"has aliases that expand to over {MOST_REPEATED:,} characters. Do not nest aliases"
            )
