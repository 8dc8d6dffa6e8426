"""How a watch's two thresholds divide the probabilities of yes."""

from typing import NamedTuple


class Thresholds(NamedTuple):
    on_above: float
    off_below: float

    @property
    def middle(self) -> float:
        return (self.on_above + self.off_below) / 2

    def verdict(self, probability: float) -> bool | None:
        """None between the thresholds, where a watch keeps its state, and for NaN."""
        if probability > self.on_above:
            return True
        return False if probability <= self.off_below else None
