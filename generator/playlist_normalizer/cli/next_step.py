"""What to run next, for `audit` and `explain`."""

from playlist_normalizer import database
from playlist_normalizer.cli.output import complain
from playlist_normalizer.config import Settings
from playlist_normalizer.database import Connection
from playlist_normalizer.generate.render import REVISION
from playlist_normalizer.hints import Hints
from playlist_normalizer.operate import junction, manifest, status, table

Step = tuple[str, list[str]]  # a sentence, and its commands


def check_install(connection: Connection, settings: Settings) -> str:
    """Warn if the install's settings are not these. Give "other", "current" or "missing"."""
    with database.reading(connection):
        recorded = manifest.read(connection, settings)
        differing = status.other_settings(connection, settings, recorded)
    for difference in differing:
        complain(f"warning: {difference}; check --config.")
    return (
        "other" if differing else "current" if recorded.get("revision") == REVISION else "missing"
    )


def check_junction(connection: Connection, settings: Settings, name: str | None) -> None:
    if name is not None:
        found = junction.describe(connection, settings, table.describe(connection, settings), name)
        if found.lacks:
            lacks = " and ".join(found.lacks)
            complain(f"warning: {name} lacks {lacks}, so no lost track can be recovered.")


def choose(
    settings: Settings,
    hints: Hints,
    install: str,
    junction: str | None,
    *,
    advice: bool,
    repairable: bool,
    wrong: bool,
    differs: bool,
    unreadable: bool,
) -> Step:
    has_file = hints.config_file is not None
    apply, backfill = hints.command("apply"), hints.command("backfill")
    mend = hints.command(
        "mend", "--plan", "plan.jsonl", *(["--junction", junction] if junction else [])
    )
    if install == "other" and not has_file:
        return "Next, pass the --config that the trigger was installed with.", []
    if advice:
        commands = [hints.command(name, needs_config=True) for name in ("apply", "backfill")]
        return "Next, change the settings file as advised above, and run:", commands
    if repairable:
        caveat = "If many differ from the junction, check the salt first. " * differs
        setting = "" if settings.backfill else "remove `backfill = false`, and "
        ready = install == "current" and settings.backfill
        return f"{caveat}Next, {setting}run:", [backfill] if ready else [apply, backfill]
    if unreadable and not wrong:
        listing = hints.command("audit", "--list")
        return "Next, look at the unreadable rows by hand. This names them:", [listing]
    if wrong or differs:
        return "A backfill cannot help. Next, see what can be proposed:", [mend]
    return "There is nothing to run.", []
