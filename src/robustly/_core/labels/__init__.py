"""Labels and times become a code for each row."""
