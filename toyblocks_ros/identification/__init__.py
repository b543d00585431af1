"""Fitting the twin's dynamics to logs."""
