"""A node's NVIDIA cards: what they report, their MIG slices, and programs that run on them."""
