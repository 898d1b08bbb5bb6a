"""Views to candidates: each document's labels that are worth scoring."""
