"""The cache: arrays in files, and the results of stages that name them."""
