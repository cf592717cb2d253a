"""The stateful objects: their intake, their compiled steps and their stored form."""
