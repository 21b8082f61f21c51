"""The audit against enumeration, on generated programs with one change planted in each."""

import os
from random import Random

import pytest
from enumeration import broken_lines
from programs import CHANGES, Program, audited, planted, verdicts

CASES = 112 * int(os.environ.get("STRIDEWISE_TEST_SCALE", "1"))  # of each kind: over 1,000 in all


def test_right_programs_are_proved():
    for seed in range(CASES):
        text = Program(Random(seed)).text()
        assert not broken_lines(text) and not verdicts(audited(text)), text


@pytest.mark.parametrize("kind", CHANGES)
def test_no_broken_access_is_proved_and_every_finding_is_real(kind):
    broken = refuted = 0
    for seed in range(CASES):
        random = Random(f"{kind} {seed}")
        text = planted(Program(random).text(), kind, random)
        report, truth = audited(text), broken_lines(text)
        found = {each.line for each in report.findings}
        assert found <= truth <= found | {each.line for each in report.unknowns}, f"{truth}\n{report}\n{text}"
        broken += bool(truth)
        refuted += bool(found)
    print(f"{kind}: {CASES} planted, {broken} broke a check, {refuted} refuted")
    assert broken > CASES // 5 and refuted > 0.6 * broken
