"""Plain Python that checks input and chooses a driver."""
