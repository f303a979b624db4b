"""The nucleus and micronucleus segmenter."""
