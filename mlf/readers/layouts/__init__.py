"""Folders whose files hold plain text, with the labels in other files or in the folders' names."""
