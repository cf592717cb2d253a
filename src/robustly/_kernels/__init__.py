"""The mathematics, on contiguous float64 data. Kernels neither allocate nor raise."""
