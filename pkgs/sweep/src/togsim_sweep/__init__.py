"""One model on every point of a grid of settings."""
