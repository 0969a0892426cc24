"""Versioned prefixes with a module each. slurmwright._features.software writes the recipes."""
