"""A model in service: a precision that is promised, and whether the documents have changed."""
