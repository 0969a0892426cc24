"""The automatic repair of nodes with a GPU fault."""
