"""The fit of the scheduler's correction, on made-up times."""

import gzip
import importlib
import json
import random
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")


@pytest.fixture
def fitting(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    module = importlib.import_module("fit_correction")
    copy = tmp_path / "network.h"
    copy.write_text(module.NETWORK.read_text())
    monkeypatch.setattr(module, "NETWORK", copy)
    return module


def feature_names(fitting):
    return [row[0] for row in fitting.ROW.findall(fitting.SOURCE.read_text())]


def test_a_fit_starts_from_the_network_that_is_there(fitting):
    text, names = fitting.NETWORK.read_text(), feature_names(fitting)
    network = fitting.Network(text, names, torch.rand(8, len(names)))
    written = fitting.header_of(network, names)
    assert written.replace("-0.000", "0.000").split() == text.replace("-0.000", "0.000").split()


def test_a_fit_changes_only_the_features_that_its_times_vary_in(fitting, monkeypatch, tmp_path):
    dice, names = random.Random(0), feature_names(fitting)

    def program():
        counts = {"READ_BYTES": dice.uniform(1e8, 2e8), "WRITTEN_BYTES": dice.uniform(1e8, 2e8)}
        kernel = {"features": [[counts.get(name, 0) for name in names]], "reviewed": [True]}
        return {"kernels": [kernel], "us": (counts["READ_BYTES"] + 2 * counts["WRITTEN_BYTES"]) / 4e6}

    with gzip.open(tmp_path / "times.gz", "wt") as out:
        for _ in range(10):
            print(json.dumps({"programs": [program() for _ in range(4)]}), file=out)
    before = fitting.NETWORK.read_text()
    monkeypatch.setattr(sys, "argv", ["fit_correction.py", str(tmp_path / "times.gz"), "--write"])
    fitting.main()
    after = fitting.NETWORK.read_text()
    rows = {name: [fitting.numbers_of(text, f"[{name}]") for text in (before, after)] for name in names}
    assert {name for name, row in rows.items() if not torch.equal(*row)} == {"READ_BYTES", "WRITTEN_BYTES"}
