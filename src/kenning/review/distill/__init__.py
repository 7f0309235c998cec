"""Distilling conversations into pages, which an agent proposes and a person reviews."""
