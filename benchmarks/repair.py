"""How audit, backfill and restore grow with the table, beside one unbatched UPDATE."""

import json
import os
import subprocess
import sys
import time
from random import Random
from statistics import median

import click

import harness
from harness import heading, row
from playlist_normalizer import database
from playlist_normalizer.operate import install
from playlist_normalizer.reference import DEFAULTS

DIFFERENT = 1000  # playlists; the table repeats them
UPDATE = """
    SET LOCAL playlist_normalizer.bypass = on;  -- else the baseline would also pay for the trigger
    UPDATE playlists
    SET playlist_contents = playlist_normalizer.normalize_contents(playlist_contents)
"""
LOAD = """
    INSERT INTO playlists (playlist_id, txhash, playlist_contents)
    SELECT id, md5(id::text), ($2::jsonb[])[1 + id % cardinality($2::jsonb[])]
    FROM generate_series(1, $1::integer) AS id
"""


def load(connection: database.Connection, size: int, documents: list[str]) -> None:
    """Fill the table with playlists that all need repair."""
    with connection.transaction():
        connection.execute("TRUNCATE playlists, playlist_normalizer.journal")
        connection.execute("SET LOCAL playlist_normalizer.bypass = on")
        connection.execute(LOAD, [size, documents])
    connection.execute("VACUUM ANALYZE playlists")
    connection.execute("CHECKPOINT")


def command(dsn: str, words: str, counted: str, size: int) -> tuple[float, float]:
    """Give the seconds and the peak megabytes of a command that must report `size` rows."""
    program = [sys.executable, "-m", "playlist_normalizer", *words.split(), "--json", "--dsn", dsn]
    start = time.perf_counter()
    with subprocess.Popen(program, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - start
    if report[counted] != size:
        raise RuntimeError(f"{words} reported {report[counted]} rows of {size}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def one_round(
    connection: database.Connection, dsn: str, size: int, documents: list[str]
) -> dict[str, tuple[float, float]]:
    load(connection, size, documents)
    start = time.perf_counter()
    connection.execute(UPDATE)
    found = {"one UPDATE": (time.perf_counter() - start, 0.0)}
    load(connection, size, documents)
    found["audit"] = command(dsn, "audit", "would_change", size)
    found["backfill"] = command(dsn, "backfill", "repaired", size)
    found["restore"] = command(dsn, "restore --all", "restored", size)
    return found


@click.command(help=__doc__)
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--playlists", type=click.IntRange(10), default=300_000, show_default=True)
def main(rounds: int, playlists: int) -> None:
    random, sizes = Random(0), (playlists // 10, playlists)
    documents = [
        json.dumps(harness.playlist(shape, random.randint(1, 39), random))
        for shape in ["hashid", "integer"] * (DIFFERENT // 2)
    ]
    with harness.server() as (connection, dsn):
        install.apply(connection, DEFAULTS)
        runs = [[one_round(connection, dsn, n, documents) for n in sizes] for _ in range(rounds)]

    heading("Work", "Playlists", "Seconds", "Against one UPDATE", "Client MB", "Growth per row")
    for work in runs[0][0]:
        for place, size in enumerate(sizes):
            found = [run[place] for run in runs]
            ratio = median(times[work][0] / times["one UPDATE"][0] for times in found)
            megabytes = max(times[work][1] for times in found)
            growth = median(run[place][work][0] / size / run[0][work][0] * sizes[0] for run in runs)
            row(
                work,
                f"{size:,}",
                f"{median(times[work][0] for times in found):.1f}",
                f"{ratio:.2f}",
                f"{megabytes:.0f}" if megabytes else "",
                f"{growth:.2f}",
            )


if __name__ == "__main__":
    main()
