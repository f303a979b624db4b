"""The design of an experiment, and the statistics that follow from it. Any assay can use them."""
