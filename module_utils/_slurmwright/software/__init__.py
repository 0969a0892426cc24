"""Versioned prefixes with a module each. slurmwright._model.prefixes writes the recipes."""
