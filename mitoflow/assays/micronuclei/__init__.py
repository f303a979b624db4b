"""What share of nuclei is abnormal, for each condition."""
