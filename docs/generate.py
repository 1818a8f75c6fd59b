"""Writes the files that repeat the typed settings or the pins. Run by `make docs`; a test sees drift."""

import json
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path

import yaml
from packaging.requirements import Requirement

from radloom.base import Section
from radloom.settings import section_of, settings_model

ROOT = Path(__file__).parents[1]
CONDA_PYTHON = (ROOT / ".python-version").read_text().strip()
LAUNCHER_ONLY = {"rich", "snakemake", "typer"}

CONFIG_HEAD = """\
# radloom's settings. A line that starts with # shows a default: remove the # to change it, and the #
# of the headings above it. Written by `make docs`; docs/settings.md has the same as a table.
"""
SETTINGS_HEAD = """\
# Settings

<!-- Written by `make docs` from the typed settings. -->

Every setting has a default, so change only those that you need. Give one or two with `--set KEY=VALUE`. The
value is YAML, so put quotes around the whole argument if it has brackets or spaces.

```sh
radloom features demo --out small --set preprocess.size=64 --set 'features.families=[hist, glcm]'
```

For more, write a file and give it with `--config FILE`. A key may keep its dots, or be written as levels:

```yaml
preprocess:
  size: 64
features:
  families: [hist, glcm]
```

`--set` overrides the file, the file overrides a [preset](studies.md), and a preset overrides the defaults.
A list replaces the earlier list, and is not added to it. An unknown key is an error that suggests the
nearest one. Relative paths start from the folder that the command is run in.

[Plain Snakemake](clusters.md#plain-snakemake) reads `config.yaml`, and takes
`--config input=PATH preset=NAME`.
"""


def walk(
    model: type[Section], path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str | None, str]]:
    """Each setting's path, default and meaning, before the sections, whose default is None."""
    defaults = model().model_dump(mode="json")
    for name in sorted(model.model_fields, key=lambda name: section_of(model, name) is not None):
        if section := section_of(model, name):
            yield (*path, name), None, ""
            yield from walk(section, (*path, name))
        else:
            default = yaml.safe_dump(
                [json.loads(json.dumps(defaults[name]))], default_flow_style=True, width=999
            )
            yield (*path, name), default.strip()[1:-1], model.model_fields[name].description or ""


def config() -> str:
    lines = [CONFIG_HEAD]
    for path, default, meaning in walk(settings_model()):
        indent = "  " * (len(path) - 1)
        if default is None:
            lines += [""] * (len(path) == 1) + [f"#{indent}{path[-1]}:"]
            continue
        lines += [f"#{indent}# {line}" for line in textwrap.wrap(meaning.replace("`", ""), 100)]
        lines.append(f"{'' if path[0] in ('input', 'output') else '#'}{indent}{path[-1]}: {default}")
    return "\n".join([*lines, ""])


def settings_page() -> str:
    header = "| Key | Default | Meaning |\n|---|---|---|"
    lines = [SETTINGS_HEAD, "## The cohort and the run\n", header]
    for path, default, meaning in walk(settings_model()):
        if default is not None:
            lines.append(f"| `{'.'.join(path)}` | `{default}` | {meaning} |")
        elif len(path) == 1:
            lines += [f"\n## {path[0]}\n", header]
    return "\n".join([*lines, ""])


def conda_environment() -> str:
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {Requirement(line).name for line in wanted} - LAUNCHER_ONLY
    python = {"python_full_version": f"{CONDA_PYTHON}.0"}
    pins = [
        f"{pin.name}{pin.specifier}"
        for pin in map(Requirement, (ROOT / "envs/requirements.txt").read_text().splitlines())
        if pin.name in names and (not pin.marker or pin.marker.evaluate(python))
    ]
    environment = {
        "channels": ["conda-forge"],
        "dependencies": [f"python={CONDA_PYTHON}", "pip", {"pip": pins}],
    }
    head = "# For jobs under `--sdm conda`: the same builds as requirements.txt. Written by `make docs`.\n"
    return head + yaml.safe_dump(environment)


FILES = {"config.yaml": config, "docs/settings.md": settings_page, "envs/radloom.yaml": conda_environment}

if __name__ == "__main__":
    for name, write in FILES.items():
        (ROOT / name).write_text(write(), "utf-8")
