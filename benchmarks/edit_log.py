"""What an audit takes to read an edit log whose rows are nearly all about other things."""

import time
from collections.abc import Callable
from statistics import median

import click

import harness
from harness import heading, row
from playlist_normalizer.cli.options import Evidence
from playlist_normalizer.cli.setup import look_around
from playlist_normalizer.hints import NO_CONFIG
from playlist_normalizer.reference import DEFAULTS

PLAYLIST_EDITS = 100
LOAD = """
    INSERT INTO etl_manage_entities
        (entity_type, entity_id, action, metadata, block_height, created_at)
    SELECT CASE WHEN is_list THEN 'Playlist' ELSE 'Track' END, n, 'Update',
        CASE WHEN is_list THEN '{"playlist_contents": [{"track_id": 7, "timestamp": 5}]}'
            ELSE '{"cid": "", "data": {"title": "' || md5(n::text) || '"}}' END,
        n, '2029-01-01'
    FROM generate_series(1, $1::integer) AS n, LATERAL (SELECT n % $2::integer = 0) AS kind(is_list)
"""
SCAN = "SELECT count(*) FROM etl_manage_entities WHERE entity_type = 'Playlist'"


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@click.command(help=__doc__)
@click.option("--rounds", type=click.IntRange(1), default=11, show_default=True)
@click.option("--rows", type=click.IntRange(PLAYLIST_EDITS), default=3_000_000, show_default=True)
def main(rounds: int, rows: int) -> None:
    with harness.server() as (connection, _):
        connection.execute(LOAD, [rows, rows // PLAYLIST_EDITS])
        connection.execute("INSERT INTO playlist_tracks VALUES (1, 7)")
        connection.execute("VACUUM ANALYZE")

        def read() -> None:
            log = look_around(connection, DEFAULTS, NO_CONFIG, Evidence(), quiet=True).scope.log
            if log is None or log.last_id != rows:
                raise RuntimeError("The log was not read to its end.")

        scans = {
            "one scan, with the server's parallel workers": SCAN,
            "one scan, by one process": f"SET LOCAL max_parallel_workers_per_gather = 0; {SCAN}",
        }
        heading("Baseline", "Its seconds", "The audit's seconds", "Ratio")
        for label, scan in scans.items():
            pairs = [
                (seconds_of(lambda scan=scan: connection.execute(scan)), seconds_of(read))
                for _ in range(rounds)
            ]
            seconds = (f"{median(column):.2f}" for column in zip(*pairs, strict=True))
            row(label, *seconds, f"{median(ours / plain for plain, ours in pairs):.2f}")


if __name__ == "__main__":
    main()
