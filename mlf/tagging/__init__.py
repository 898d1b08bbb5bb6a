"""Spending people's time well: which documents to tag next, and which tags to check."""
