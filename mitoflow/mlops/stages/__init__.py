"""One module for each stage. None imports another, so a change to one reruns only that one."""

from mitoflow.mlops.environment import set_defaults

set_defaults()  # before a stage imports the libraries that read them
