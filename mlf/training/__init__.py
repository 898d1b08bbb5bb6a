"""From a corpus to a model. `train.py` is the road."""
