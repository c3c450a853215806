"""Answers as JSON, CSV and words."""
