"""From a graph of ATen ops to the graph IR, by Inductor's lowerings. Importing these modules takes seconds."""
