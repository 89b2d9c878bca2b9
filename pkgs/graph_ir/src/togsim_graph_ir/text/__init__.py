"""The text of a graph: Python's syntax, which is parsed and never run. docs/graph_ir.md describes it."""
