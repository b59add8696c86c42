"""Owners edit at random before, during and after the incident. Then the log brings lists back."""

import json
import os
from collections import Counter
from random import Random

import pytest

from app_model import EVIDENCE, Added, play_incident
from helpers import stored, tracks_of

SEEDS = range(int(os.environ.get("MODEL_SEEDS", 2)))


@pytest.mark.parametrize("seed", SEEDS)
def test_each_list_comes_back_and_no_unwanted_track_is_recovered(cli, db, config, tmp_path, seed):
    settings = config("fill_time_from = false" * (1 - seed % 2))
    plan, seen = tmp_path / "plan.jsonl", Counter()
    cli("apply", settings)
    owners, outage = play_incident(
        db, Random(seed), 250, lambda on: cli("enable" if on else "disable", settings)
    )
    assert cli("backfill", settings).code == 0
    damaged = tracks_of(db)

    for outages in [], [f"--outage={outage}"]:
        lines = cli("audit", "--list", *EVIDENCE, *outages, settings).out.splitlines()
        for row in map(json.loads, lines):
            assert not owners[int(row["id"]) - 1].unwanted & {*row["recovered"]}, row
            seen.update(
                kind for kind in ("recovered", "recovered_guess", "candidates") if row[kind]
            )
    assert min(seen.values()) > 10

    planned = cli("mend", "--plan", plan, *EVIDENCE, f"--outage={outage}", settings, "--json")
    assert cli("mend", "--apply", plan, settings).code == 0
    failing = json.loads(cli("audit", "--strict", *EVIDENCE, settings, "--json").out)["live"]
    assert json.loads(planned.out)["still_wrong"] == failing["broken"]
    for owner, was, text in zip(owners, damaged, stored(db), strict=True):
        if not owner.determined:
            continue
        entries = json.loads(text)["track_ids"]
        assert owner.accepts([entry["track"] for entry in entries]), owner.playlist
        if owner.times_determined and not seed % 2:  # with a fill, the log has the filled time
            back = [Added(e["track"], e["time"]) for e in entries if e["track"] not in was]
            assert sorted(back) == sorted(real for real in owner.wanted if real.track not in was)
        seen["brought back"] += len(entries) > len(was)
    assert seen["brought back"] > 70
