"""What the alarm and a recovery take, where one playlist in 20 has lost its tracks."""

import json
import tempfile
from random import Random
from statistics import median

import click

import harness
from harness import heading, row
from playlist_normalizer import install
from playlist_normalizer.reference import DEFAULTS

LOAD = """
    INSERT INTO playlists (playlist_id, playlist_contents)
    SELECT id, ($2::jsonb[])[1 + id % cardinality($2::jsonb[])]
    FROM generate_series(1, $1::integer) AS id
"""
LINK = """
    INSERT INTO playlist_tracks
    SELECT playlist_id, track, false, to_timestamp(time), to_timestamp(time)
    FROM playlists,
        jsonb_to_recordset(playlist_contents -> 'track_ids') AS entry(track int, time int)
"""
DAMAGE = """
    UPDATE playlist_tracks SET is_removed = true, updated_at = '2030-01-01'
    WHERE playlist_id % 20 = 0;
    INSERT INTO playlist_tracks
    SELECT playlist_id, 0, false, '2030-01-01', '2030-01-01'
    FROM playlists WHERE playlist_id % 20 = 0;
    UPDATE playlists SET playlist_contents = jsonb_build_object('track_ids', array_fill(
        '{"track": 0, "time": 0, "metadata_time": 0}'::jsonb,
        ARRAY[jsonb_array_length(playlist_contents -> 'track_ids')]))
    WHERE playlist_id % 20 = 0
"""


@click.command(help=__doc__)
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--playlists", type=click.IntRange(20), default=300_000, show_default=True)
def main(rounds: int, playlists: int) -> None:
    random, junction = Random(0), "--junction=playlist_tracks"
    documents = [
        json.dumps(harness.playlist("canonical", random.randint(1, 39), random))
        for _ in range(1000)
    ]
    with harness.server() as (connection, dsn), tempfile.TemporaryDirectory() as folder:
        connection.execute(LOAD, [playlists, documents])
        connection.execute(LINK)
        connection.execute("VACUUM ANALYZE")
        healthy = [
            harness.command(dsn, "audit --strict", "playlists", playlists) for _ in range(rounds)
        ]
        connection.execute(DAMAGE)
        install.apply(connection, DEFAULTS)
        connection.execute("VACUUM ANALYZE")
        found = {
            "`audit`, before the damage": healthy,
            "`audit --junction`": [],
            "`mend --plan --junction`": [],
        }
        _, audits, plans = found.values()
        for _ in range(rounds):
            audits.append(harness.command(dsn, f"audit {junction}", "playlists", playlists))
            plans.append(
                harness.command(
                    dsn, f"mend --plan {folder}/plan {junction}", "proposed", playlists // 20
                )
            )
        words = f"mend --apply {folder}/plan --only recovered"
        found["`mend --apply`, once"] = [harness.command(dsn, words, "mended", playlists // 20)]

    heading("Work", "Seconds", "Against `audit --junction`", "Client MB")
    for work, runs in found.items():
        ratio = median(run[0] / audit[0] for run, audit in zip(runs, audits, strict=False))
        row(
            work,
            f"{median(run[0] for run in runs):.1f}",
            f"{ratio:.2f}",
            f"{max(run[1] for run in runs):.0f}",
        )


if __name__ == "__main__":
    main()
