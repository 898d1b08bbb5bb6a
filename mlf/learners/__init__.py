"""A matrix and a block of labels to a scorer. One method a file; `table` lists them."""
