"""The `radloom` command. It only parses; each command imports what it needs, so that --help is instant."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from radloom.errors import RadloomError
from radloom.messages import describe

app = typer.Typer(
    help="Turn labelled medical images into an honest classification study. For research, not for diagnosis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ResultsFolder = Annotated[Path, Argument(metavar="RESULTS", help="A results folder")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting; repeatable")]
Cores = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use  [default: all]")]

WORKFLOWS = {
    "run": "Run the whole study. INPUT is a folder, a sample sheet, or `demo`.",
    "features": "Stop at the merged feature table. Needs no labels.",
    "evaluate": "Run the study on a feature table: CSV, Excel or Parquet.",
}


def study(
    context: typer.Context,
    source: Annotated[str | None, Argument(metavar="INPUT", show_default=False)] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="The results folder  [default: results]")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="mammography or brain-mri")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings, shaped like config.yaml")] = None,
    assignments: Assignments = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The column of labels")] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of patients or other groups")
    ] = None,
    cores: Cores = None,
    dry_run: Annotated[bool, Option("--dry-run", "-n", help="Say what would be done")] = False,
    profile: Annotated[str | None, Option(metavar="NAME", help="slurm, or any Snakemake profile")] = None,
) -> None:
    from radloom.cli.workflow import gather, launch, rehearse

    columns = {role: name for role, name in (("label", label), ("group", group)) if name}
    flags = {"mode": context.info_name, "input": source, "output": out, "preset": preset, "columns": columns}
    settings = gather(config, assignments or [], flags)
    rehearse(settings) if dry_run else launch(settings, cores, profile, context.obj)


for name, summary in WORKFLOWS.items():
    app.command(name, help=summary, epilog="Anything after `--` goes to Snakemake.")(study)


@app.command()
def predict(
    results: ResultsFolder,
    source: Annotated[Path, Argument(metavar="INPUT", help="An image, a folder or a sample sheet")],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions")],
    maps: Annotated[Path | None, Option(metavar="DIR", help="Also draw where the finder looked")] = None,
    assignments: Assignments = None,
    cores: Cores = None,
) -> None:
    """Score new images with a study's model."""
    from radloom.cli.scoring import predict_file
    from radloom.parallel import available_cores

    predict_file(results, source, out, assignments or [], cores or available_cores(), maps)


@app.command()
def explain(results: ResultsFolder, image_id: Annotated[str, Argument(metavar="IMAGE_ID")]) -> None:
    """Show one image's trail, from file hash to predictions."""
    from radloom.cli import inspection

    inspection.explain(results, image_id)


@app.command()
def verify(results: ResultsFolder) -> None:
    """Check every artifact against its recorded hash."""
    from radloom.cli import inspection

    inspection.verify(results)


@app.command()
def clean(results: ResultsFolder) -> None:
    """Delete the history, and unused cached artifacts."""
    from radloom.cli import inspection

    inspection.clean(results)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"radloom {version('radloom')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Show the version")] = False,
) -> None:
    """Options that come before the command."""


def main() -> None:
    own, extra = sys.argv[1:], []
    if "--" in own and own[0] in WORKFLOWS:
        own, extra = own[: own.index("--")], own[own.index("--") + 1 :]
    try:
        app(own, prog_name="radloom", obj=extra)
    except (RadloomError, OSError) as error:
        sys.exit(f"Error: {describe(error)}".rstrip())
    finally:
        gc.freeze()  # or the exit spends a tenth of a second collecting
