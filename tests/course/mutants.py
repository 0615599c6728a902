"""Small mistakes, made one at a time in a solution."""

import ast
from copy import deepcopy

SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mod,
    ast.Pow: ast.Mult,
    ast.USub: ast.UAdd,
    ast.Gt: ast.Lt,
    ast.Lt: ast.Gt,
}
NAMES = {
    **{"sin": "cos", "cos": "sin", "exp": "expm1", "log1p": "log", "sqrt": "abs", "T": "real"},
    **{"zeros": "ones", "eye": "tri", "int": "round", "reversed": "list", "abs": "np.negative"},
}
WORDS = {"plain": "gather", "gather": "private sum", "private sum": "atomic", "atomic": "plain"}
IR = {"ogt": "oge", "fsub": "fadd", "fmul": "fdiv", "1.0": "2.0", "%x, %y": "%y, %y"}


def changes(node):
    """What might stand in the place of `node`."""
    match node:
        case ast.operator() | ast.unaryop() | ast.cmpop() if type(node) in SWAPS:
            yield SWAPS[type(node)]()
        case ast.Constant(float(value)):
            yield ast.Constant(value * 100 if 0 < value < 1e-3 else value + 1)
        case ast.Constant(int(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(str(text)) if "define" in text:
            yield from (ast.Constant(text.replace(old, new, 1)) for old, new in IR.items())
        case ast.Constant(str(text)) if text in WORDS:
            yield ast.Constant(WORDS[text])
        case ast.Name(name) if name in NAMES:
            yield ast.parse(NAMES[name], mode="eval").body
        case ast.Attribute(owner, name) if name in NAMES:
            yield ast.Attribute(owner, NAMES[name])
        case ast.AugAssign(target, _, value):
            yield ast.Assign([target], value, lineno=0)
        case ast.Set(items):
            yield from (ast.Set(items[:k] + items[k + 1 :]) for k in range(len(items)))
        case ast.Tuple([first, second], ast.Load()):
            yield ast.Tuple([second, first])


def mutants(source):
    """By the line that it changes, as that is afterwards."""
    tree = ast.parse(source)
    lines, found = ast.unparse(tree).splitlines(), {}
    for number, node in enumerate(ast.walk(tree)):
        for field, value in ast.iter_fields(node):
            for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
                for change in changes(child):
                    mutant = deepcopy(tree)
                    parent = list(ast.walk(mutant))[number]
                    if index is None:
                        setattr(parent, field, change)
                    else:
                        getattr(parent, field)[index] = change
                    text = ast.unparse(mutant)
                    changed = [new for new, old in zip(text.splitlines(), lines, strict=True) if new != old]
                    if changed:
                        found[changed[0].strip()] = text
    return found
