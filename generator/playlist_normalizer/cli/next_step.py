"""What to run next, for `audit`, `explain` and `mend --plan`.

Following the steps ends in a healthy table, or in a sentence on what a person must decide.
"""

from typing import NamedTuple

from playlist_normalizer.cli.setup import Setup
from playlist_normalizer.diagnose.audit import Needs
from playlist_normalizer.diagnose.keys import Advice
from playlist_normalizer.phrases import counted

DECIDE = (
    "a person must decide what the playlist should hold, and add that to a plan as a line with"
    " `id`, `before` and `after`"
)


class Step(NamedTuple):
    sentence: str
    commands: list[str]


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
    if needs.mend:
        return Step(
            f"A backfill cannot repair these playlists. Next, {change}write a plan to review:",
            [*first, setup.plan()],
        )
    return _ending(setup, needs)


def _ending(setup: Setup, needs: Needs) -> Step:
    """No repair is left to run."""
    commands = setup.switch_on()
    sentences = {
        "Each zero marks a lost track, which --junction TABLE may be able to bring back.": (
            needs.recovery and setup.scope.junction is None
        ),
        "To drop the zeros instead, run `mend --plan` with --allow-loss.": needs.recovery,
        "If many playlists differ from the junction, the salt may be wrong.": needs.look_at_salt,
        f"`mend` has no proposal for what is still wrong. In each case, {DECIDE}.": needs.decision,
        "A person must decide what to do with the unreadable rows.": needs.look_at_unreadable,
        "A person must check the playlists that could not be judged.": needs.look_at_blind,
        "The candidates may have been lost, or removed on purpose. They are no error, and no plan"
        " brings them back.": needs.look_at_candidates,
        "The trigger is missing, off or out of date, so new writes can break playlists.": bool(
            commands
        ),
    }
    if needs.look_at_unreadable:
        commands.append(setup.audit("--list"))
    said = [sentence for sentence, applies in sentences.items() if applies]
    all_well = (
        "Nothing is wrong in what could be seen." if setup.unseen else "There is nothing to run."
    )
    return Step(" ".join(said + ["Next, run:"] * bool(commands)) or all_well, commands)
