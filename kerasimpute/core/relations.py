"""What columns always keep among each other. `str` spells each as the user would state it."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class _Measured:
    """What the readings show of a relation. It is the same relation whatever they show.

    Attributes:
        decimals: Those of each of its columns' readings; None where they are not rounded.
        tolerance: The most that the readings miss it by, through their rounding.
    """

    decimals: tuple[int | None, ...] = field(default=(), compare=False)
    tolerance: float = field(default=0.0, compare=False)


@dataclass(frozen=True)
class Order(_Measured):
    """One column is never above another."""

    low: str
    high: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.low, self.high

    def __str__(self) -> str:
        return f"{self.low}<={self.high}"


@dataclass(frozen=True)
class Sum(_Measured):
    """The columns on the left add up to those on the right. Usually the left is one total."""

    left: tuple[str, ...]
    right: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.left + self.right

    @property
    def signs(self) -> tuple[int, ...]:
        return (1,) * len(self.left) + (-1,) * len(self.right)

    def __str__(self) -> str:
        return f"{'+'.join(self.left)}={'+'.join(self.right)}"


@dataclass(frozen=True)
class Register(_Measured):
    """A meter's register rises by the amount of each step, times a `factor` between their units.

    Attributes:
        leads: Whether a row's amount is that of the step after the row, not the one before it.
        largest: The largest amount that was read.
    """

    register: str
    amount: str
    factor: float = 1.0
    leads: bool = field(default=False, compare=False)
    largest: float = field(default=float("inf"), compare=False)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.register, self.amount

    def __str__(self) -> str:
        factor = "" if self.factor == 1 else f"{self.factor:.12g}*"
        return f"rise({self.register})={factor}{self.amount}"


Relation = Order | Sum | Register
