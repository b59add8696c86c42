import io
import sys
from typing import BinaryIO

import click

from playlist_normalizer import jsontext, reference
from playlist_normalizer.cli import options
from playlist_normalizer.cli.output import complain, exit_if, printable
from playlist_normalizer.config import Settings
from playlist_normalizer.errors import BadInput


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@options.settings
def normalize(file: BinaryIO, settings: Settings) -> None:
    """Run the Python reference over JSON Lines.

    Reads FILE or standard input. Problems go to standard error and give exit code 1. A line that
    is not JSON is reported, copied through as it is, and gives exit code 2.

    Example: playlist-normalizer normalize playlists.jsonl > normalized.jsonl
    """
    found_problems = found_bad_lines = False
    lines = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            encoded = line.rstrip("\n").encode()
        except UnicodeEncodeError:
            raise BadInput(f"line {number}: not UTF-8 text, so the output stops here.") from None
        try:
            document, problems = reference.normalize(jsontext.loads(line), settings)
        except BadInput as error:
            complain(f"line {number}: {error}; copied through as it is.")
            click.echo(printable(encoded.decode()) if sys.stdout.isatty() else encoded)
            found_bad_lines = True
            continue
        click.echo(jsontext.dumps(document))
        for index, code in problems:
            complain(f"line {number}: {code}" + ("" if index is None else f" at entry {index}"))
            found_problems = True
    if found_bad_lines:
        raise click.exceptions.Exit(BadInput.exit_code)
    exit_if(found_problems)
