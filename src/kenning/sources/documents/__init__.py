"""Notebooks, PDFs and office files, which are stored and checked as their text."""
