"""Programs with classes and dictionaries. Each `*_program` takes six floats and returns one."""

import copy
import dataclasses
import itertools
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import InitVar, dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import enzbench as ez

LAYERS = 2
SIZES = [2, 3, 1]


class Oscillator:
    damping = 0.1

    def __init__(self, x, stiffness):
        self.x, self.v, self.stiffness = x.copy(), np.zeros(len(x)), stiffness
        self.__bounces = 0

    @property
    def energy(self):
        return 0.5 * np.sum(self.v**2) + 0.5 * self.stiffness * np.sum(self.x**2)

    @property
    def speed(self):
        return self.v[0]

    @speed.setter
    def speed(self, value):
        self.v[0] = value

    def force(self):
        return -self.stiffness * np.sin(self.x) - self.damping * self.v

    def step(self, dt):
        self.v = self.v + dt * self.force()
        self.x += dt * self.v
        if self.x[0] > 0.71:
            self.__bounces += 1
            self.last_bounce = self.x[0]

    def run(self, steps):
        for _ in range(steps):
            self.step(0.1)
        return self

    def bounces(self):
        return self.__bounces


class Driven(Oscillator):
    damping = 0.3

    def __init__(self, x, stiffness, drive=1.0):
        super().__init__(x, stiffness)
        self.drive, self.time = drive, 0

    def force(self):
        self.time += 0.1
        return super().force() + self.drive * np.cos(self.time)

    @classmethod
    def at_rest(cls, n, drive):
        return cls(np.zeros(n), cls.unit(), drive=drive)

    @staticmethod
    def unit():
        return 1.0


def simulator_program(x):
    first = Oscillator(x[:3], x[3])
    alias, second = first, Driven.at_rest(2, x[4])
    alias.speed = x[5]
    alias.speed += 0.1
    for k in range(5):
        first.step(0.1)
        if k % 2:
            second.run(2).drive *= 1.1
    assert alias is first and second is not first and isinstance(second, Oscillator)
    return alias.energy + second.energy * first.bounces() + getattr(first, "last_bounce", 0.0) * second.time


class Vector:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __radd__(self, zero):
        return Vector(self.x + zero, self.y + zero)

    def __mul__(self, other):
        if isinstance(other, Vector):
            return NotImplemented
        return Vector(self.x * other, self.y * other)

    def __rmul__(self, other):
        return self * other

    def __matmul__(self, other):
        return self.x * other.x + self.y * other.y

    def __neg__(self):
        return -1 * self

    def __abs__(self):
        return np.sqrt(self @ self)

    def __lt__(self, other):
        return abs(self) < abs(other)

    def __len__(self):
        return 2

    def __getitem__(self, k):
        return self.y if k else self.x

    def __setitem__(self, k, value):
        setattr(self, "xy"[k], value)

    def __iter__(self):
        return iter((self.x, self.y))

    def __isub__(self, other):
        self.x -= other.x
        self.y -= other.y
        return self


def operators_program(x):
    position, velocity = Vector(x[0], x[1]), Vector(x[2], x[3])
    same = velocity
    for _ in range(4):
        position = position + 0.1 * velocity
        velocity -= position * x[4]
    velocity[1] = velocity[0] * x[5]
    a, b = max(-position, same) + sum(Vector(t, t * t) for t in x)
    return a * b + abs(same) * len(same) + (position > same)


class Layer(ABC):
    @abstractmethod
    def __call__(self, h): ...


class Dense(Layer):
    def __init__(self, weights):
        self.weights, self.calls = weights, 0

    def __call__(self, h, scale=1.0):
        self.input = h
        self.calls += 1
        return scale * (h @ self.weights)


class Activation(Layer):
    def __init__(self, function):
        self.function = function

    def __call__(self, h):
        return self.function(h)


class Sequential(Layer):
    def __init__(self):
        self.layers = []

    def add(self, layer):
        self.layers.append(layer)

    def __call__(self, h):
        for layer in self.layers:
            h = layer(h)
        return h


def network_program(x):
    net, tied, gain = Sequential(), Dense(x[:4].reshape(2, 2)), x[4]
    for _ in range(LAYERS):
        net.add(tied)
        net.add(Activation(lambda h: gain * np.tanh(h)))
    total = 0.0
    for t in range(3):
        total += np.sum(net(x[4:] + t))
    return total * tied.calls + np.sum(tied.input)


class Particle:
    def __init__(self, position, world):
        self.position, self.velocity, self.world = position, 0.0, world

    def move(self):
        self.velocity -= 0.1 * np.sin(self.position) * self.world.gravity
        self.position += self.velocity
        self.world.moves += 1
        self.previous = self.velocity


def particles_program(x):
    world = SimpleNamespace(gravity=x[0], moves=0)
    particles = [Particle(x[i], world) for i in range(len(x))]
    leader = particles[0]
    for _ in range(3):
        for particle in particles:
            particle.move()
            leader = particle if particle.position > leader.position else leader
        leader.velocity *= 0.5
        world.gravity *= 1.1
    return sum(p.position * p.previous + p.velocity for p in particles) / world.moves


@dataclass
class Adam:
    rate: float
    like: InitVar[dict]
    moments: dict = field(default_factory=dict)
    steps: int = field(default=0, init=False)

    def __post_init__(self, like):
        for key, value in like.items():
            self.moments[key] = np.zeros_like(value)

    def update(self, params, gradient):
        self.steps += 1
        new = {}
        for key in params:
            self.moments[key] = 0.9 * self.moments[key] + 0.1 * gradient[key]
            new[key] = params[key] - self.rate * self.moments[key] / (1 - 0.9**self.steps)
        return new


def training_program(x):
    def loss(p):
        return np.sum(np.sin(p["w"] * p["b"]) ** 2), {"b": p["b"]}

    params = {"w": x[:4], "b": x[4]}
    optimiser, seen = Adam(0.1 * x[5], params), {}
    for _ in range(3):
        gradient, aux = ez.grad(loss, has_aux=True)(params)
        gradient["b"] *= 0.5
        seen["b"] = aux["b"]
        params = optimiser.update(params, gradient)
    return loss(params)[0] + sum(seen.values())


def dictionaries_program(x):
    params = {}
    for i in range(LAYERS):
        params[f"W{i}"] = x[i] * np.ones((SIZES[i], SIZES[i + 1]))
        params["b%d" % i] = x[i + 2]  # noqa: UP031
    h = x[4:]
    for i in range(len(params) // 2):
        h = np.tanh(h @ params["W" + str(i)] + params[f"b{i}"])
    squares = {name: np.sum(value**2) for name, value in sorted(params.items()) if name.startswith("W")}
    merged = alias = {**squares, "h": h[0]} | dict(zip(("a", "b"), (x[0], x[1]), strict=True))
    alias.update(c=merged.pop("a") * x[2])
    del alias["b"]
    if x[0] > 0:
        merged.setdefault("d", x[3])
    total = merged.get("d", 0.0) + merged.get("a", 7.0) + ("h" in merged)
    return total + sum(k * value for k, value in enumerate(squares.values(), 1)) * merged["c"] * merged["h"]


def records_program(x):
    log, settings = defaultdict(list), SimpleNamespace(gain=x[0])
    vars(settings).update(offset=x[1])
    for value in x:
        log["y"].append(settings.gain * value + settings.offset)
        settings.gain *= 0.9
    before = dict(settings.__dict__)
    settings.offset = 0.0
    return np.sum(np.array(log["y"]) ** 2) * sum(before.values()) + len(log.copy())


def state_program(x):
    def advance(old):
        new = dict(old)
        new["y"] = np.sin(old["y"]) * x[0]
        return new

    state, history = {"t": 0, "y": x[1:]}, []
    for _ in range(4):
        history.append(state)
        state["t"] += 0.5  # The history sees it too.
        state = advance(state)
    return sum(entry["t"] * np.sum(entry["y"]) for entry in history)


@dataclass(frozen=True)
class Circle:
    radius: float
    label: str = field(default="circle", compare=False)

    def __post_init__(self):
        object.__setattr__(self, "diameter", 2 * self.radius)


class Span(NamedTuple):
    low: float
    high: float

    def width(self):
        return self.high - self.low


class Cache:
    def __init__(self, x):
        self.inner = {"x": x}

    @cached_property
    def total(self):
        return np.sum(self.inner["x"] ** 2)


def copies_program(x):
    circle = dataclasses.replace(Circle(x[0]), radius=x[1] ** 2)
    first = Cache(x * 1.0)
    shallow, deep = copy.copy(first), copy.deepcopy(first)
    before = first.total
    first.inner["x"][0] = 5.0
    same = circle == Circle(x[1] ** 2, "other")
    span = Span(**Span(x[2], x[3])._replace(low=x[4])._asdict())
    return circle.diameter * same + before * first.total + shallow.total * deep.total + span.width() ** 2


class Counter:
    def __init__(self):
        self.total = 0.0

    def add(self, values):
        """It calls itself."""
        self.total = self.total * 0.5 + values[0] ** 2
        if len(values) > 1:
            self.add(values[1:])

    def sum(self):
        """It has the name of a harmless method of arrays."""
        self.values *= 2
        return 1.0

    @property
    def doubled(self):
        return self.sum()


def order_program(x):
    counter = Counter()
    counter.add(x)
    y = counter.values = x * 1.0
    chosen = Counter() if x[0] < 0 else counter
    chosen.total += 1
    return counter.total * np.sum(y * y + counter.sum()) + np.sum(y * y + counter.doubled)


def lists_program(x):
    def loss(layers):
        return sum(np.sum(np.sin(w * b)) for w, b in layers)

    layers = [(x[:4].reshape(2, 2), x[4]), (x[:3], x[5])]
    for _ in range(2):
        updated = []
        for (w, b), (dw, db) in zip(layers, ez.grad(loss)(layers), strict=True):
            updated.append((w - 0.1 * dw, b - 0.1 * db))
        layers = updated
    return loss(layers)


class Diverged(ArithmeticError):
    pass


NAMES = ["a", "b"]
PLACES = {("w", 0): (slice(0, 4), (2, 2)), "b": (slice(4, None), (2,))}


def tree_map(function, *trees):
    if isinstance(trees[0], dict):
        return {key: tree_map(function, *(tree[key] for tree in trees)) for key in trees[0]}
    if isinstance(trees[0], list | tuple):
        return type(trees[0])(tree_map(function, *row) for row in zip(*trees, strict=True))
    return function(*trees)


def tree_leaves(tree):
    if hasattr(tree, "dtype"):
        return [tree]
    return [
        leaf for item in (tree.values() if isinstance(tree, dict) else tree) for leaf in tree_leaves(item)
    ]


def idioms_program(x):
    if x[0] > 9 and NAMES[0] in {"a", "z"}:
        raise Diverged("too far")
    weights = {key: x[where].reshape(shape) for key, (where, shape) in PLACES.items()}
    tree = {"layers": [tuple(weights.values())], **dict(zip(NAMES, x, strict=False))}
    squares = tree_leaves(tree_map(lambda a, b: a * b, tree, tree))
    times, values = zip(*[(0.5 * k, total) for k, total in enumerate(itertools.accumulate(x))], strict=True)
    first = next(iter(weights.values()))[0, 1] * next(value for value in x if value > 1)
    first *= sum({0: 1.5, 1: x[0]}[int(value > 0)] for value in itertools.chain(x, times))
    radius = dataclasses.asdict(Circle(x[2]))["radius"] * dataclasses.astuple(Circle(x[3]))[0]
    return sum(np.sum(leaf) for leaf in squares) * np.dot(times, values) + first * radius
