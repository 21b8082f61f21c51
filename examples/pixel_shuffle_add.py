"""Runs pixel_shuffle_add on NumPy arrays, and checks it against NumPy.

python examples/pixel_shuffle_add.py graphs/pixel_shuffle_add.yaml
"""

import sys

import numpy as np
import stridewise

C, T, H, W = 3, 24, 5, 40


def shuffle(array: np.ndarray) -> np.ndarray:
    return array.reshape(1, C, 2, 2, T, H, W).transpose(0, 1, 4, 5, 2, 6, 3).reshape(1, C, T, 2 * H, 2 * W)


random = np.random.default_rng(0)
x = random.normal(size=(1, H, W, 2 * C, T)).astype(np.float16).transpose(0, 3, 4, 1, 2)  # time is innermost
conv = random.normal(size=(1, 4 * C, T, H, W)).astype(np.float16)
bias = random.normal(size=C).astype(np.float16)

function = stridewise.load(sys.argv[1], C=C)  # the other sizes come from the arrays
(out,) = function(x, conv, bias)

if not np.array_equal(out, shuffle(x.repeat(2, axis=1)) + shuffle(conv) + bias.reshape(C, 1, 1, 1)):
    sys.exit("the result differs from NumPy's")
print(f"out {list(out.shape)} equals NumPy's")
