"""Instructions that kernels are made of: memory, records, bits and vectors."""
