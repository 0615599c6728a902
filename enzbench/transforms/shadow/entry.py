"""The parameters of an entry function, as `transforms/derivative.py` describes them."""

from enzbench.analysis.request import Use
from enzbench.ir.builder import twin
from enzbench.ir.core import Function, Value
from enzbench.ir.types import PTR
from enzbench.transforms.shadow.mirror import Mirror


def bind_entry_params(mirror: Mirror, entry: Function, with_floats: bool) -> None:
    request = mirror.context.request
    for k, (param, use) in enumerate(zip(mirror.function.params, request.params, strict=True)):
        first = len(entry.params)
        mirror.primal[param] = twin(param)
        entry.params.append(mirror.primal[param])
        if use is not Use.CONSTANT and (with_floats or param.type == PTR):
            lanes = [
                Value(param.type, f"{param.name}'", variable=param.variable) for _ in range(request.width)
            ]
            entry.params.extend(lanes)
            mirror.shadow[param] = mirror.lanes.join(lanes, f"{param.name}'")
        if param.type == PTR and (request.disjoint or k in mirror.function.noalias):
            # A caller's own shadows may overlap, as when two arguments share one.
            is_private = use in {Use.INPUT, Use.SCRATCH}
            entry.noalias.update(range(first, len(entry.params) if is_private else first + 1))
