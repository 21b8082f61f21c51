"""Importing this refuses a PyTorch that is too old, before one of its internals is missed."""

import re

import torch

if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < (2, 11):
    raise ImportError(f"the stridewise backend needs PyTorch 2.11 or later, and this is {torch.__version__}")
