"""Makes a value visible wherever it is used, by yielding it from the regions that hide it.

In a control-flow graph, a value is visible in every block that its definition dominates. Structuring
puts some of those after the end of the definition's region: the code after a loop, for one.
"""

from enzbench.ir.builder import twin, undefined
from enzbench.ir.core import Op, Region, Value


def export_hidden_values(body: Region) -> None:
    _Exporter().visit(body)


class _Exporter:
    def __init__(self) -> None:
        self.home: dict[Value, Region] = {}
        self.ended: dict[Region, tuple[Op, Region]] = {}  # With its operation, and the region around that.
        self.exported: dict[Value, Value] = {}

    def visit(self, region: Region) -> None:
        self.home.update(dict.fromkeys(region.params, region))
        for op in region.ops:
            op.operands = [self.visible(value) for value in op.operands]
            for inner in op.regions:
                self.visit(inner)
                self.ended[inner] = op, region
                if op.code == "while":  # A value that it already carries needs no second column.
                    self.reuse(inner, inner.yields[1:], op.results)
                else:
                    self.reuse(inner, inner.yields, op.results)
            for result in op.results:
                self.home[result] = region
        region.yields = [self.visible(value) for value in region.yields]

    def reuse(self, region: Region, yields: list[Value], results: list[Value]) -> None:
        for value, result in zip(yields, results, strict=True):
            if self.home.get(value) is region:
                self.exported.setdefault(value, result)

    def visible(self, value: Value) -> Value:
        while (region := self.home.get(value)) in self.ended:
            if value not in self.exported:
                assert region
                self.exported[value] = self.export(value, region)
            value = self.exported[value]
        return value

    def export(self, value: Value, region: Region) -> Value:
        """On any path that does not define the value, nothing uses it."""
        op, outer = self.ended[region]
        if op.code == "while":
            op.operands.append(undefined(value.type))
            region.params.append(twin(value))
        for side in op.regions:
            side.yields.append(value if side is region else undefined(value.type))
        result = Value(value.type, value.name, op, value.variable)
        op.results.append(result)
        self.home[result] = outer
        return result
