"""A host whose cards are the doubles of tests/doubles/cards, and a reader of the doubles' log."""

import json
from collections import Counter

from runs import PROGRAM

LIBRARIES = PROGRAM.parent / "tests" / "doubles" / "cards"


class CardHost:
    """The settings are those of tests/doubles/cards/README.md."""

    def __init__(self, log, cards=2, faults="", memory="device", old=False):
        assert (LIBRARIES / "libcuda.so.1").exists(), "run scripts/build card_doubles"
        self.log = log
        self.environment = {
            "LD_LIBRARY_PATH": str(LIBRARIES / "old" if old else LIBRARIES),
            "CARD_DOUBLE_CARDS": str(cards),
            "CARD_DOUBLE_FAULTS": faults,
            "CARD_DOUBLE_MEMORY": memory,
            "CARD_DOUBLE_LOG": str(log),
        }

    def calls(self, **wanted):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        calls = map(json.loads, lines)
        return [c for c in calls if all(c.get(key) == wanted[key] for key in wanted)]

    def broken_rules(self):
        return sorted({f"{c['call']}: {c['why']}" for c in self.calls(result="broken")})

    def still_held(self):
        """How many of each kind the processes took and never gave back."""
        calls = self.calls(result="ok")
        taken = Counter(c["takes"] for c in calls if "takes" in c)
        return dict(taken - Counter(c["gives"] for c in calls if "gives" in c))
