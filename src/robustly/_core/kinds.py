"""How a result follows its data's unit and zero point."""

import enum


class Kind(enum.Enum):
    LOCATION = "location"  # It moves and scales with the data.
    SPREAD = "spread"  # It only scales.
    SQUARE = "variance"
    TOTAL = "sum"
    NUMBER = "number"  # It does neither: a score, a count, a flag.
    UNKNOWN = "statistic of unknown unit"


LOCATION, SPREAD, SQUARE, TOTAL, NUMBER, UNKNOWN = Kind
