"""One module for each stage. None imports another, so a change to one reruns only that one."""
