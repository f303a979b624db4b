"""One package for each assay; `contract` says what its `declaration` holds."""
