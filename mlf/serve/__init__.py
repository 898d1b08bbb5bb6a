"""`mlf serve`. It needs the serve extra."""
