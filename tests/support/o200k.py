"""A real tokenizer, against which token estimates and budgets are tested."""

import pytest


def real_tokens(text):
    bpe = pytest.importorskip("rs_bpe.bpe", reason="rs-bpe has no wheel for this Python")
    return bpe.openai.o200k_base().count(text)
