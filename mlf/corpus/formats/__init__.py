"""One reader a file. `mlf.corpus.read` lists them, and `mlf.corpus.detect` tells them apart."""
