"""The classifier that gives each nucleus its phenotype. `count` runs it beside either detector."""
