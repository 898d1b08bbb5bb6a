"""An LLM as a teacher: what it is asked, how it is reached, and the file of its answers."""
