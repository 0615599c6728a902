"""Reports and plots: HTML, text, Graphviz and Matplotlib."""
