"""Windows in any number of dimensions, a patch of the array at a time."""
