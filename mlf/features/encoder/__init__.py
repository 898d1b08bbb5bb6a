"""Pretrained sentence encoders. Their libraries are imported only once one is used."""
