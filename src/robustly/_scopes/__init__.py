"""What a statistic is taken over, and all that can be done with data in any such scope."""
