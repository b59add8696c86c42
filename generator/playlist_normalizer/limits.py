"""The numbers that the commands and the installed procedure must agree on."""

BATCH_SIZE = 500  # rows, unless the user gives another
BATCH_SECONDS = 0.1  # for how long a transaction aims to hold its row locks
LOCK_TIMEOUT = "50ms"  # so that a batch gives way before a writer's deadlock check runs
RETRY_PAUSES = (0.25, 0.5, 1, 2, 4)  # seconds before each return to locked rows
MAX_CONFLICTS = 50  # after so many consecutive lock conflicts, a round stops trying
CONFLICT_STATES = ("55P03", "40P01", "40001")  # lock timeout, deadlock, serialization failure
