"""The verifier: what the passes and the code generator may assume of a graph."""
