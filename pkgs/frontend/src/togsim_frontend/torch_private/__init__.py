"""Every use of a name that PyTorch keeps private. A new version of torch touches this package alone."""
