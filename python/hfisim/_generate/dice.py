"""Random choices that are the same on every Python version and machine.

Python promises only that `random()` repeats for a seed, so all else is built on it, and without
the C library's `log` and `pow`.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class Dice:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def between(self, least: int, most: int) -> int:
        return least + int(self._random() * (most - least + 1))

    def spread(self, least: int, most: int) -> int:
        """Like `between`, but each number of bits is as likely as the next."""
        bits = self.between(least.bit_length(), most.bit_length())
        return self.between(max(least, 1 << bits >> 1), min(most, (1 << bits) - 1))

    def below_wrap(self, bits: int, reach: int = 64) -> int:
        """A start from which a counter of that width wraps within `reach` steps."""
        return (1 << bits) - self.spread(1, reach)

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._random() * len(choices))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        # Not sum(), whose rounding depends on the Python version.
        total = 0.0
        for weight in weights.values():
            total += weight
        left = self._random() * total
        for choice, weight in weights.items():
            left -= weight
            if left < 0:
                return choice
        return next(reversed(list(weights)))

    def subset(self, choices: Iterable[T], probability: float) -> list[T]:
        return [choice for choice in choices if self._random() < probability]

    def some(self, choices: Sequence[T]) -> list[T]:
        """A subset that is never empty, and as often small as large."""
        return self.subset(choices, self.pick((0.15, 0.35, 0.7))) or [self.pick(choices)]
