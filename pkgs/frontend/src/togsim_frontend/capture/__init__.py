"""From a call of a PyTorch model to graphs of ATen ops, by Dynamo and AOTAutograd."""
