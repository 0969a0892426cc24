"""Seeded series of drawn steps. See "Drawn steps" in docs/lab.md."""
