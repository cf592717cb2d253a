"""Seeded simulations of error rates and power. Each module has one `report`."""
