"""What is done to terms before the prover sees them, against plain arithmetic."""

import itertools
import operator
from random import Random

import numpy as np
import pytest
from stridewise.audit import reals, terms
from stridewise.audit.claims import find_point
from stridewise.audit.memory import Region
from stridewise.audit.terms import Data, Variable, as_term, value_at

ON_TERMS = [operator.add, operator.sub, operator.mul, terms.minimum, terms.maximum, operator.lt, operator.ge]
ON_NUMBERS = [operator.add, operator.sub, operator.mul, min, max, operator.lt, operator.ge]


def expression(random, variables, points, depth):
    """A term, and its value at each point."""
    if not depth:
        if random.random() < 0.3:
            return as_term(number := random.randint(-9, 9)), [number] * len(points)
        at = random.randrange(len(variables))
        return variables[at], [point[at] for point in points]
    (a, left), (b, right), (c, third) = (expression(random, variables, points, depth - 1) for _ in range(3))
    kind = random.randrange(len(ON_TERMS) + 6)
    if kind < len(ON_TERMS):
        return ON_TERMS[kind](a, b), [int(ON_NUMBERS[kind](*each)) for each in zip(left, right, strict=True)]
    if kind == len(ON_TERMS):
        rows = zip(left, right, third, strict=True)
        return terms.where((c > 0) | a.equals(b), a, b), [x if z > 0 or x == y else y for x, y, z in rows]
    divide, by = random.choice([operator.floordiv, operator.mod]), random.randint(1, 6)
    if kind % 2:
        return divide(a * 2 + b, by), [divide(2 * x + y, by) for x, y in zip(left, right, strict=True)]
    return divide(a, terms.maximum(b, as_term(1))), [divide(x, max(y, 1)) for x, y in zip(left, right, strict=True)]


def box(random, kind=Variable):
    lows = [random.randint(-4, 2) for _ in range(2)]
    variables = [kind("", low, low + random.randint(0, 7)) for low in lows]
    return variables, list(itertools.product(*(range(each.low, each.high + 1) for each in variables)))


@pytest.mark.parametrize("kind", [Variable, Data])
def test_simplified_terms_keep_their_values(kind):
    for seed in range(400):
        random = Random(seed)
        variables, points = box(random, kind)
        (term, values), (other, limits) = (expression(random, variables, points, 3) for _ in range(2))
        assert [value_at(term, dict(zip(variables, point, strict=True))) for point in points] == values
        assert term.low <= min(values) and max(values) <= term.high
        inside = [value for value, limit in zip(values, limits, strict=True) if limit >= 0]
        if inside:
            shifted, size = term - min(inside), max(inside) - min(inside) + 1
            assert find_point(other >= 0, shifted, size) is None
            assert value_at(term, find_point(other >= 0, shifted, size - 1)) == max(inside)


def test_a_region_surely_holds_only_what_is_stored():
    exact = 0
    for seed in range(300):
        random = Random(seed)
        x, size = Variable("x", 0, 63), random.randint(20, 64)
        cuts, strides = [random.choice([2, 3, 4]) for _ in range(2)], random.sample([1, -1, 4, 5, 20, -20, 90], 3)
        index = x % cuts[0] * strides[0] + x // cuts[0] % cuts[1] * strides[1] + x // (cuts[0] * cuts[1]) * strides[2]
        mask = (x < size) & (x % 7 >= random.randint(0, 1))
        stored = {value_at(index, {x: each}) for each in range(64) if value_at(mask, {x: each})}
        address = Variable("address", min(stored) - 3, max(stored) + 3)
        holds = Region(index, mask).surely_holds(address)
        outside = terms.all_of(~address.equals(each) for each in stored)
        assert find_point(holds & outside) is None
        exact += all(value_at(holds, {address: each}) for each in stored)
    assert exact > 100


@pytest.mark.parametrize(("before", "after"), [(30, 60), (37, 71), (53, 100), (224, 7), (7, 224), (1000, 1777)])
def test_interpolation_indices_are_those_of_float32(before, after):
    x, scale = Variable("x", 0, after - 1), float(np.float32(before / after))
    real = reals.from_integer(x)
    for function, number in (operator.add, 0.5), (operator.mul, scale), (operator.sub, 0.5), (max, 0.0):
        real = reals.combined(function, real, reals.constant(number), "float32")
    term = reals.truncated(real)
    centres = np.arange(after, dtype=np.float32) + np.float32(0.5)
    rounded_twice = centres * np.float32(scale) - np.float32(0.5)
    fused = (centres.astype(np.float64) * scale - 0.5).astype(np.float32)
    for results in rounded_twice, fused:
        for at, expected in enumerate(np.maximum(results, 0).astype(int).tolist()):
            allowed = term.occurs if isinstance(term, Data) else term.equals(expected)
            assert value_at(allowed, {x: at} | ({term: expected} if isinstance(term, Data) else {}))
    assert find_point(terms.TRUE, term, before) is None
