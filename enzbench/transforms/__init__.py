"""From IR to IR: derivatives, batches, checks and optimisations."""
