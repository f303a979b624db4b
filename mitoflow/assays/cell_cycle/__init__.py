"""G1/S or G2 without a marker, or any other classes of single cells, and what tells them apart."""
