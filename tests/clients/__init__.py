"""The hosts' real clients, talking to a scripted model and to nothing else.

Install them with `npm install --prefix tests/clients`.
"""
