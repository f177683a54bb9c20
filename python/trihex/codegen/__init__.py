"""From a graph to Triton launches, by Inductor with lowerings of our own."""
