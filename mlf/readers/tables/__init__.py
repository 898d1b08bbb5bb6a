"""What CSV, TSV and xlsx share: cells, the header, and the columns' roles."""
