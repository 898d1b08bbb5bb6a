"""One reader a file. `mlf.readers.loader` lists them, and `mlf.readers.detect` tells them apart."""
