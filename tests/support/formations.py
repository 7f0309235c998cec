"""A formation that tests add to the library."""

EXAM = """
[formations.exam]
summary = "A student answers without the key."
tags = ["closed book"]
criterion = "key"
materials.key = { text = "Four." }
roles.student = { agent = "maker", goal = "Answer.", reads = ["task"], never = ["key"] }

[formations.exam.roles.examiner]
agent = "judge"
goal = "Mark."
reads = ["task", "key", "student"]
judges = ["student"]
"""
