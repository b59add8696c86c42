import difflib
from pathlib import Path

import click

from playlist_normalizer import render
from playlist_normalizer.cli import options
from playlist_normalizer.cli.output import exit_if, say
from playlist_normalizer.config import Settings


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    default="sql",
    show_default=True,
    help="The folder for the files.",
)
@click.option("--check", is_flag=True, help="Write nothing; exit 1 with a diff if a file is stale.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["sql", "alembic"]),
    default="sql",
    show_default=True,
    help="install.sql and uninstall.sql, or one Alembic revision.",
)
@click.option("--down-revision", metavar="ID", help="The Alembic revision that this one follows.")
@options.settings
def generate(
    out: Path, check: bool, kind: str, down_revision: str | None, settings: Settings
) -> None:
    """Write the migration for your settings.

    The same settings always give the same bytes.

    Example: playlist-normalizer generate --config normalizer.toml --out migrations
    """
    if kind == "alembic":
        files = render.alembic_files(settings, down_revision)
    elif down_revision is None:
        files = render.sql_files(settings)
    else:
        raise click.UsageError("--down-revision goes with --format alembic.")

    if check:
        exit_if(sum(_is_stale(out / name, text) for name, text in files.items()))
        return
    out.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        with click.open_file(out / name, "wb", atomic=True) as file:
            file.write(text.encode())
        say(f"Wrote {out / name}.")


def _is_stale(path: Path, text: str) -> bool:
    """A BOM or CRLF, as a checkout on Windows may add, does not make a file stale."""
    if not path.exists():
        say(f"{path} is missing: run `playlist-normalizer generate`.")
        return True
    saved = path.read_text("utf-8-sig", errors="replace").strip().splitlines()
    wanted = text.strip().splitlines()
    if saved == wanted:
        say(f"{path} is current.")
        return False
    say(*difflib.unified_diff(saved, wanted, str(path), f"{path} (generated)", lineterm=""))
    say(f"{path} is stale: run `playlist-normalizer generate`.")
    return True
