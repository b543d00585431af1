"""Logs in other tools' formats."""
