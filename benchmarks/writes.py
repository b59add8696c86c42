"""What the trigger adds to a write, as ratios to baselines that take turns with it in one run."""

import json
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from random import Random
from statistics import median

import click
from psycopg.pq import ExecStatus

import harness
from harness import heading, judged, row
from playlist_normalizer import database, install, normalize
from playlist_normalizer.reference import DEFAULTS, codec

SIZES = {1: 200, 20: 100, 200: 20, 5000: 2}  # entries: writes in one turn
STATEMENTS = {
    "insert": "INSERT INTO {} (playlist_id, playlist_contents) VALUES ($1, $2)",
    "select": "SELECT playlist_contents FROM {} WHERE playlist_id = $1",
    "update": "UPDATE {} SET playlist_contents = $2 WHERE playlist_id = $1",
    "rename": "UPDATE {} SET playlist_name = 'new', playlist_contents = $2 WHERE playlist_id = $1",
}
TWINS = """
    CREATE TABLE plain (LIKE playlists INCLUDING ALL);
    CREATE TABLE idle (LIKE playlists INCLUDING ALL);
    CREATE FUNCTION idle() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
        SET search_path = pg_catalog, pg_temp SET jit = off
        AS 'BEGIN RETURN NEW; EXCEPTION WHEN OTHERS THEN RETURN NEW; END';
    CREATE TRIGGER idle BEFORE INSERT ON idle FOR EACH ROW EXECUTE FUNCTION idle()
"""
Turn = Callable[[], float]  # does a few writes, and gives the seconds that one took


class Bench:
    """`playlists` has the trigger, `plain` has none, and `idle` has its safeguards alone."""

    def __init__(self, connection: database.Connection, rounds: int) -> None:
        self.connection, self.rounds, self.ids, self.random = connection, rounds, count(), Random(0)
        connection.execute(TWINS)
        connection.execute("SET enable_seqscan = off")  # plan as for a large table
        install.apply(connection, DEFAULTS)
        self.statements = {
            f"{name} {table}": text.format(table)
            for table in ("plain", "idle", "playlists")
            for name, text in STATEMENTS.items()
        }
        for name, text in self.statements.items():
            connection.pgconn.prepare(name.encode(), text.encode())
        connection.prepare_threshold, self.cursor = 0, connection.cursor()
        self.send = self.by_libpq

    def by_libpq(self, statement: str, *values: str) -> None:
        """The harder test: a driver's own time adds to both sides of a ratio."""
        result = self.connection.pgconn.exec_prepared(
            statement.encode(), [*map(str.encode, values)]
        )
        if result.status == ExecStatus.FATAL_ERROR:
            raise RuntimeError(result.get_error_message())

    def by_psycopg(self, statement: str, *values: str) -> None:
        """What a hook reads back is never parsed, here or above."""
        self.cursor.execute(self.statements[statement], values)

    def documents(self, shape: str, size: int) -> list[tuple[str, str]]:
        """Give pairs of a document and its normalized form, once the trigger has agreed."""
        pairs = []
        for _ in range(SIZES.get(size, 1)):
            document = harness.playlist(shape, size, self.random)
            sent, fixed = json.dumps(document), json.dumps(normalize(document)[0])
            check = STATEMENTS["insert"].format("playlists") + " RETURNING playlist_contents = $3"
            if self.connection.execute(check, [next(self.ids), sent, fixed]).fetchone() != (True,):
                raise RuntimeError(f"the trigger differs from the reference for {shape}")
            pairs.append((sent, fixed))
        return pairs

    def turn(self, work: str, table: str, documents: list[tuple[str, str]]) -> Turn:
        def take() -> float:
            rows = [(str(next(self.ids)), *pair) for pair in documents]
            for key, sent, _ in rows if work == "rename" else ():
                self.send(f"insert {table}", key, sent)
            start = time.perf_counter()
            for key, sent, fixed in rows:
                self.send(f"{'rename' if work == 'rename' else 'insert'} {table}", key, sent)
                if work == "hook":
                    self.send(f"select {table}", key)
                    self.send(f"update {table}", key, fixed)
            return (time.perf_counter() - start) / len(rows)

        return take

    def race(self, first: Turn, second: Turn) -> tuple[float, float]:
        """Give the median of first / second over the rounds, and the median seconds of second."""
        self.connection.execute("TRUNCATE plain, idle, playlists")
        pairs = [
            (first(), second()) if number % 2 else (second(), first())[::-1]
            for number in range(self.rounds + 1)
        ][1:]  # the first round warms the caches
        return median(a / b for a, b in pairs), median(b for _, b in pairs)

    def ratio(self, shape: str, size: int, work: str, baseline: str) -> tuple[float, float]:
        documents = self.documents(shape, size)
        table = "idle" if work == "idle" else "playlists"
        return self.race(self.turn(work, table, documents), self.turn(baseline, "plain", documents))


def by_size(bench: Bench, client: str) -> dict[str, list[float]]:
    """Print the table of ratios, and give them for the chart."""
    hook, ratios, baselines = (1.0, 1.0, 1.0, 1.3), {}, {}
    bench.send = getattr(bench, f"by_{client}")
    heading(f"Through {client}", "Against", "Target", *(f"{size:,}" for size in SIZES))
    for label, shape, work, baseline, limits in (
        ("hashid", "hashid", "insert", "hook", hook),
        ("integer `track_id`", "integer", "insert", "hook", hook),
        ("canonical", "canonical", "insert", "insert", (1.3,) * 4),
        ("rename", "canonical", "rename", "rename", (1.15,) * 4),
        ("hashid", "hashid", "insert", "insert", None),
        ("a trigger that does nothing", "canonical", "idle", "insert", None),
        ("hashids and integers in one list", "mixed", "insert", "hook", None),
    ):
        found, seconds = zip(*(bench.ratio(shape, n, work, baseline) for n in SIZES), strict=True)
        against = "hook floor" if baseline == "hook" else "no trigger"
        target = "; ".join(map(str, dict.fromkeys(limits))) if limits else "none"
        row(label, against, target, *map(judged, found, limits or [float("inf")] * 4))
        if shape == "hashid":
            baselines[against] = seconds
        if limits:
            ratios[f"{label.replace('`', '')} / {against}"] = list(found)
    for against, seconds in baselines.items():
        row(f"{against}, for scale", "", "", *(f"{value * 1e6:,.0f} µs" for value in seconds))
    return ratios


def growth(bench: Bench) -> None:
    heading("Entries", "Time per entry at 50,000 against 5,000; target 1.5")
    for shape in "hashid", "undecodable":
        large, small = (
            bench.turn("insert", "playlists", bench.documents(shape, n)) for n in (50_000, 5000)
        )
        row(shape, judged(bench.race(large, small)[0] / 10, 1.5))


def decoder(bench: Bench) -> None:
    hashids = codec(DEFAULTS)
    strings = [hashids.encode(bench.random.randrange(2_000_000, 2**31)) for _ in range(20_000)]
    bench.connection.execute("CREATE TABLE ids AS SELECT unnest($1::text[]) AS id", [strings])
    bench.connection.execute("RESET enable_seqscan")

    def seconds(action: Callable[[], object]) -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    def in_sql() -> float:
        query = "SELECT count(playlist_normalizer.decode_hashid(id)) FROM ids"
        return seconds(lambda: bench.connection.execute(query)) / len(strings)

    def in_python() -> float:
        return seconds(lambda: [hashids.decode(string) for string in strings[:1000]]) / 1000

    times, micros = bench.race(in_python, in_sql)
    heading("Decoder", "µs per id; aim 1", "Against `decode_hashid`")
    row("`decode_hashid`", judged(micros * 1e6, 1), "1")
    row("Python `hashids`", f"{micros * 1e6 * times:.0f}", f"{times:.0f}")


def draw(by_client: dict[str, dict[str, list[float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.6), layout="constrained")
    panels = figure.subplots(ncols=len(by_client), sharey=True)
    for axes, (client, ratios) in zip(panels, by_client.items(), strict=True):
        axes.grouped_bar(ratios, tick_labels=[f"{size:,}" for size in SIZES])
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set(title=f"through {client}", xlabel="entries in the playlist")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="time with the trigger / baseline")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=120)


@click.command(help=__doc__)
@click.option("--rounds", type=click.IntRange(1), default=41, show_default=True)
@click.option("--chart", type=click.Path(path_type=Path), help="Also draw the ratios in this file.")
def main(rounds: int, chart: Path | None) -> None:
    with harness.server() as (connection, _):
        bench = Bench(connection, rounds)
        ratios = {client: by_size(bench, client) for client in ("psycopg", "libpq")}
        growth(bench)
        decoder(bench)
    if chart:
        draw(ratios, chart)


if __name__ == "__main__":
    main()
