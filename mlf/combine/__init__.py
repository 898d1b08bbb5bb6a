"""Out-of-fold scores to a combiner and its decision rules. `table` lists the ways."""
