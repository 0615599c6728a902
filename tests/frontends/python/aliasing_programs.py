"""Random programs that share, replace and change instances and dictionaries, in loops and branches."""

import random

PRELUDE = """
class Body:
    def __init__(self, a, v):
        self.a, self.v, self.notes = a, v * 1.0, {"n": a * 0.5}
    def kick(self, other):
        self.a = np.sin(self.a) + 0.5 * other.a
        other.v += 0.1 * self.a
        return self
    def relax(self, k):
        for _ in range(k):
            self.v = np.cos(self.v) * self.a
            if self.a > 0.5:
                self.notes["n"] += 0.25 * self.v[0]
                return other_of(self)
        return self
    @property
    def size(self):
        return self.a * np.sum(self.v) + self.notes["n"]
def other_of(body):
    return Body(body.a * 0.5, body.v)
def f(x):
    p, q = Body(x[0], x[:2]), Body(x[1], x[2:4])
    r, kept, total = p, [], 0.0
"""
NAMES = ("p", "q", "r")
STATEMENTS = (
    "{0}.a = np.sin({1}.a + x[{i}])",
    "{0}.a += 0.3 * {1}.v[1]",
    "{0}.v = np.tanh({1}.v) + {2}.a",
    "{0}.v *= np.cos({1}.a)",
    "{0}.v[0] = {1}.a",
    "{0}.v = {1}.v",
    "{0}.v, {1}.v = {1}.v, {0}.v",
    "{0}.kick({1})",
    "{0}.kick({1}).kick({2})",
    "{0}.notes['n'] *= np.cos({1}.a)",
    "total += np.sin({0}.size)",
    "total += np.sum({0}.v * 2 + {1}.kick({2}).v)",
    "total += sum(each.kick({0}).a for each in ({1}, {2}))",
)
ALIASING = (
    "{0} = {1}",
    "{0}, {1} = {1}, {0}",
    "{0} = Body({1}.a + x[{i}], {2}.v)",
    "{0} = other_of({1})",
    "{0} = {1}.relax(2)",
    "{0}.relax(len(x) // 3)",
    "{0} = {1} if x[{i}] > 0 else {2}",
    "{0}.notes = {1}.notes",
    "{0}.notes = {{'n': {1}.a}}",
    "kept.append({0})",
)


def program(seed: int) -> str:
    draw = random.Random(seed)
    aliasing = draw.choice([0.0, 0.15, 0.4])

    def block(depth: int) -> list[str]:
        lines = []
        for _ in range(draw.randint(1, 3) + 2 * (depth == 0)):
            if depth < 2 and draw.random() < 0.35:
                head = draw.choice(["for _ in range(len(x) // 3):", f"if x[{draw.randrange(6)}] > 0:"])
                lines += [head, *indented(depth)]
                lines += ["else:", *indented(depth)] * (head.startswith("if") and draw.random() < 0.5)
                if head.startswith("for") and draw.random() < 0.3:
                    lines += [f"    if {draw.choice(NAMES)}.a > 0.6: break", *indented(depth)]
            else:
                text = draw.choice(ALIASING if draw.random() < aliasing else STATEMENTS)
                lines.append(text.format(*draw.sample(NAMES, 3), i=draw.randrange(6)))
        return lines

    def indented(depth: int) -> list[str]:
        return [f"    {line}" for line in block(depth + 1)]

    body = block(0)
    kept = " + sum(each.size for each in kept)" * any("kept" in line for line in body)
    return PRELUDE + "".join(
        f"    {line}\n" for line in [*body, f"return total + p.size * q.size + r.size{kept}"]
    )
