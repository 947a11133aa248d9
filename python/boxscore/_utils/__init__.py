"""Helpers that every metric uses: arrays, files, tables, errors and results."""
