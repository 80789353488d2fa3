"""The `vinepulse` script, measuring `tests.fakes.discs` instead of loading the networks.

Its clock starts at noon in June, because a simulated camera sees only what the sun lights.
"""

from datetime import UTC, datetime

from monitor.cli.main import main

if __name__ == "__main__":
    import time_machine

    from monitor.record.berries import measuring
    from tests.fakes import discs

    measuring.load_measurer = discs.load_measurer
    with time_machine.travel(datetime(2026, 6, 2, 12, tzinfo=UTC).timestamp()):
        main()
