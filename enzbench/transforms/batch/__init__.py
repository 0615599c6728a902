"""The batcher: a scalar function becomes one that runs W calls at once, one in each lane of a vector."""

from enzbench.transforms.batch.drivers import Item, Passing, batch_calls, batch_loop
from enzbench.transforms.batch.program import Batched, batch

__all__ = ["Batched", "Item", "Passing", "batch", "batch_calls", "batch_loop"]
