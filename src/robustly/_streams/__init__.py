"""What the stateful objects share: their intake, their stored form, and sketch levels."""
