"""The key under which feedback on a query is kept, so that the query itself needn't be.

The words are cut as lwc cuts them, and not stemmed. So imported feedback still applies, and
changes to ranking can't detach any.
"""

import re

from kenning.model.identity import sha256

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_IGNORED = """
    a an the is are was were be been being do does did have has had it its this that these those
    what how in on at to for of with by 的 是 了 在 有 和 与 对 从 什么
"""


def query_words(query: str) -> list[str]:
    """A query's distinct words in order, without stop words."""
    pattern = r"()([a-z0-9]+)" if query.isascii() else rf"([{_HAN}]+)|([^\W_{_HAN}]+)"
    words = []
    for han, word in re.findall(pattern, query.lower()):
        words += [han[start : start + 2] for start in range(len(han) - 1)] or [han or word]
    ignored = _IGNORED.split()
    return [word for word in dict.fromkeys(words) if word not in ignored]


def query_fingerprint(query: str) -> str:
    return sha256("\x1f".join(query_words(query)).encode())
