"""When and where cells divide in a label-free movie."""
