"""The reservations that the inventory declares."""
