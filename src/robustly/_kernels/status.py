"""What a kernel reports, as bits, since it cannot raise or warn."""

OK = 0
TOO_FEW = 1
UNCONVERGED = 2
HAS_NAN = 4
OUT_OF_RANGE = 8  # Squares may have left float64.
BAD_WEIGHT = 16
FRACTIONAL = 32  # Some weight is not a whole number.
ALARM = 64  # A pointwise formula has something to warn of.
NEEDS_ROWS = 128  # A tile must be taken row by row, and the formula was not given for that.
