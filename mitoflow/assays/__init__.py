"""One package for each assay; `contract` says what such a package holds."""
