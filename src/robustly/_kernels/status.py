"""What a kernel reports, as bits, since it cannot raise or warn."""

OK = 0
TOO_FEW = 1
UNCONVERGED = 2
HAS_NAN = 4
OUT_OF_RANGE = 8  # Squares may have left float64.
