"""The layouts that CK's policies refer to by name, built from rules."""
