# Our faster vdelta and vrdelta agree with the networks' definition.
# RUN: %python %s %t
import random

from support import run_vectors

random.seed(1)
data, control = random.randbytes(128 * 50), random.randbytes(128 * 50)


def network(offsets):
    lanes = data
    for offset in offsets:
        lanes = bytes(lanes[k ^ (control[k] & offset)] for k in range(len(lanes)))
    return lanes


[(delta, reverse)] = run_vectors([("v0 = vdelta(v2, v3)\nv1 = vrdelta(v2, v3)", data, control)])
assert delta == network([64, 32, 16, 8, 4, 2, 1])
assert reverse == network([1, 2, 4, 8, 16, 32, 64])
