"""Facts proposed by a language model, which is asked only on request and never believed."""
