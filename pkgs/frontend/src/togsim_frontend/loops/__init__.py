"""Loop nests over whole tensors: what the frontend reads out of a graph, simplifies and fuses. No tiles yet."""
