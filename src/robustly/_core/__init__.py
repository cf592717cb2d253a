"""What several subjects share: declarations, checks, data and its layout, and drivers."""
