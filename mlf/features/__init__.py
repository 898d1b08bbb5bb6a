"""Text or numbers to matrices. Each way of doing so is a view; a learner names the one it reads."""
