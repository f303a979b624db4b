"""The default method: one small network for nuclei and micronuclei."""
