"""Each way of holding a sample, and how it answers a formula's questions."""
