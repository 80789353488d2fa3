"""`demo --winter` as a user runs it: how long it takes, and how well the daemon's own path counts unseen canes."""

import resource
import sys
import tempfile
import time
from pathlib import Path

from monitor.demo.winter import run_winter_demo
from monitor.record.progress import quietly
from tests.benchmarks.scorecard import Scorecard, Target, show

CARD = Scorecard(
    {
        "F1 on unseen canes": Target("at least", 0.9, ".3f", noise=0.025),
        "vines not wholly counted": Target("at most", 0, "d"),
    }
)


def main(seed="0"):
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        outcome = run_winter_demo(Path(folder), quietly, lambda _: None, int(seed))
    cpu_s = resource.getrusage(resource.RUSAGE_SELF).ru_utime
    print("The winter demo (rendered)")
    show("time", f"{time.monotonic() - started:.0f} s, with {cpu_s:.0f} CPU s in the daemon")
    for count in outcome.counts:
        show(f"{count.vine}, which has {outcome.true_count(count)}", count.headline)
    CARD.score("F1 on unseen canes", outcome.tally.f1)
    CARD.score("vines not wholly counted", sum(not count.complete for count in outcome.counts))
    CARD.finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
