"""The steps of Shkolyar et al. that their two classifiers share."""
