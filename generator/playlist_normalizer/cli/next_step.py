"""What to run next, for `audit`, `explain` and `mend --plan`.

Following the steps ends in a healthy table, or in a sentence on what a person must decide.
"""

from dataclasses import dataclass
from typing import NamedTuple

from playlist_normalizer.cli.options import Evidence
from playlist_normalizer.cli.output import complain, warn_of
from playlist_normalizer.config import TIME_COLUMN, Settings
from playlist_normalizer.database import Connection, edit_log, journal, junction, standby, table
from playlist_normalizer.database.edit_log import EditLog
from playlist_normalizer.diagnose import history
from playlist_normalizer.diagnose.audit import Needs
from playlist_normalizer.diagnose.keys import Advice
from playlist_normalizer.diagnose.rows import Scope
from playlist_normalizer.errors import DatabaseFailure
from playlist_normalizer.generate.render import REVISION
from playlist_normalizer.hints import Hints
from playlist_normalizer.install import cautions, manifest, status
from playlist_normalizer.phrases import counted

DECIDE = (
    "a person must decide what the playlist should hold, and add that to a plan as a line with"
    " `id`, `before` and `after`"
)


class Step(NamedTuple):
    sentence: str
    commands: list[str]


@dataclass(frozen=True)
class Setup:
    """What the advice must know of the database, and of the options that were given."""

    settings: Settings
    hints: Hints
    other_settings: bool  # the install has them
    needs_apply: bool
    needs_enable: bool
    evidence: Evidence
    log: EditLog | None  # not yet indexed
    likely_junction: str | None  # if none was given
    time_column: str | None
    replay_lag: float | None  # in seconds; None if it is unknown

    @property
    def forgot_config(self) -> bool:
        return self.other_settings and self.hints.config_file is None

    def scope(self, connection: Connection, playlists: list[int] | None = None) -> Scope:
        """Give what to look at. This reads the edit log through, if there is one."""
        if self.log:
            history.note_suspects(connection, self.settings, self.log, playlists)
            if self.log.first_playlist_edit is None:
                raise DatabaseFailure(
                    f"{self.log.name} holds no playlist edit, so it cannot show what was lost."
                )
        junction_name, _, outages = self.evidence
        return Scope(junction_name, self.time_column, log=self.log, outages=outages)

    def switch_on(self, *, new_settings: bool = False) -> list[str]:
        """Give the commands that put the trigger in place, which must come before any repair."""
        names = ["apply"] * (self.needs_apply or new_settings) + ["enable"] * self.needs_enable
        return [self.hints.command(name, needs_config=new_settings) for name in names]

    def audit(self, *words: str) -> str:
        return self.hints.command("audit", *words, *self.evidence.words)

    def plan(self, path: str = "plan.jsonl", *, to_recover: bool = False) -> str:
        words = self.evidence.words
        if to_recover and self.likely_junction:
            words += ["--junction", self.likely_junction]
        if self.time_column not in (None, TIME_COLUMN):
            words += ["--time-column", str(self.time_column)]
        return self.hints.command("mend", "--plan", path, *words)


def look_around(
    connection: Connection,
    settings: Settings,
    hints: Hints,
    evidence: Evidence,
    time_column: str | None = None,
) -> Setup:
    """Also warn of what makes a reading wrong, incomplete or slow."""
    differing, needs_apply, needs_enable = _installed(connection, settings)
    for difference in differing:
        complain(f"warning: {difference}; check --config.")
    if (lag := standby.replay_lag(connection, settings)) is None:
        complain(
            "warning: this standby's lag is unknown, so recent writes may not be seen. The server"
            " refuses the functions that show it, or this role needs pg_monitor."
        )
    elif lag:
        complain(
            f"This standby's replay is paused or {lag:,.0f} s behind, so it cannot show that all is"
            " well: run this on the primary, or wait until the standby has caught up."
        )
    described, junction_name = table.describe(connection, settings), evidence.junction
    if junction_name is not None and (
        lacks := junction.describe(connection, settings, described, junction_name).lacks
    ):
        columns = " and ".join(lacks)
        if evidence.edits is not None:
            raise DatabaseFailure(
                f"The junction {junction_name} lacks {columns}, so it cannot confirm the edit log."
            )
        complain(f"warning: {junction_name} lacks {columns}, so no lost track can be recovered.")
    log = None
    if evidence.edits is not None:
        log = edit_log.describe(connection, settings, described, evidence.edits)
        warn_of(cautions.of_paging(connection, log.paged_as, log.name))
        its_journal = journal.describe(connection, settings)
        if its_journal.exists and not its_journal.is_readable:
            complain(
                f"warning: this role may not read {settings.schema}.journal, so it cannot see"
                " tracks that were lost again after a mend."
            )
    for name in filter(None, [settings.table, junction_name]):
        warn_of(cautions.of_paging(connection, settings, name))
    if time_column is None and described.has_time_column(TIME_COLUMN):
        time_column = TIME_COLUMN
    return Setup(
        settings,
        hints,
        other_settings=bool(differing),
        needs_apply=needs_apply,
        needs_enable=needs_enable,
        evidence=evidence,
        log=log,
        likely_junction=None if junction_name else junction.likely_name(connection, settings),
        time_column=time_column,
        replay_lag=lag,
    )


@standby.retried_read
def _installed(connection: Connection, settings: Settings) -> tuple[list[str], bool, bool]:
    """Give how the install's settings differ, and whether it needs `apply`, and `enable`."""
    recorded = manifest.read(connection, settings)
    differing = status.other_settings(connection, settings, recorded)
    attached, off = status.switches(connection, settings)
    return differing, bool(differing) or recorded.get("revision") != REVISION or not attached, off


def choose(setup: Setup, needs: Needs, advice: list[Advice]) -> Step:
    step = _repair(setup, needs, advice)
    if not needs.guesses:
        return step
    waiting = counted(needs.guesses, "guess waits", "guesses wait")
    return step._replace(sentence=f"{waiting} for review. {step.sentence}")


def _repair(setup: Setup, needs: Needs, advice: list[Advice]) -> Step:
    hints, journaled = setup.hints, setup.settings.backfill
    if setup.forgot_config:
        return Step("Next, pass the --config that the trigger was installed with.", [])
    if any(not item.contested for item in advice):
        return Step(
            "Next, change the settings file as advised above. If a key is not what it looks like,"
            " a person must decide what becomes of its entries. Then run:",
            [*setup.switch_on(new_settings=True), hints.command("backfill", needs_config=True)],
        )

    first = setup.switch_on(new_settings=not journaled)
    change = "" if journaled else "remove `backfill = false`, and "
    if needs.backfill:
        caveat = (
            "If many playlists differ from the junction, check the salt first. "
            * needs.look_at_salt
        )
        return Step(f"{caveat}Next, {change}run:", [*first, hints.command("backfill")])
    if needs.mend or (needs.recovery and setup.likely_junction):
        return Step(
            f"A backfill cannot repair these playlists. Next, {change}write a plan to review:",
            [*first, setup.plan(to_recover=needs.recovery)],
        )
    return _ending(setup, needs)


def _ending(setup: Setup, needs: Needs) -> Step:
    """No repair is left to run."""
    commands = setup.switch_on()
    sentences = {
        "Each zero marks a lost track, which --junction TABLE may be able to bring back.": (
            needs.recovery and setup.evidence.junction is None
        ),
        "To drop the zeros instead, run `mend --plan` with --allow-loss.": needs.recovery,
        "If many playlists differ from the junction, the salt may be wrong.": needs.look_at_salt,
        f"`mend` has no proposal for what is still wrong. In each case, {DECIDE}.": needs.decision,
        "A person must decide what to do with the unreadable rows.": needs.look_at_unreadable,
        "A person must check the playlists that could not be judged.": needs.look_at_blind,
        "The candidates may have been lost, or removed on purpose. No plan brings them back unless"
        " the edit log and an --outage show that their list was hidden.": needs.look_at_candidates,
        "The trigger is missing, off or out of date, so new writes can break playlists.": bool(
            commands
        ),
    }
    if needs.look_at_unreadable:
        commands.append(setup.audit("--list"))
    said = [sentence for sentence, applies in sentences.items() if applies]
    all_well = "There is nothing to run."
    if setup.evidence.junction and not setup.log:
        all_well = "Nothing is wrong that the junction alone can show."
    elif setup.likely_junction:
        all_well = (
            "Nothing is wrong that the playlists alone can show. Lost tracks, and guesses that wait"
            " for review, show only with --junction and --edits."
        )
    return Step(" ".join(said + ["Next, run:"] * bool(commands)) or all_well, commands)
