"""`stridewise audit`, on good files and on others."""

import gzip
import json
import re
import subprocess
import sys
from random import Random

import pytest
import stridewise
from programs import Program, audited, pixel_shuffle

RIGHT, WRONG = pixel_shuffle(6240), pixel_shuffle(6272)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "right.py").write_text(RIGHT)
    (tmp_path / "wrong.py").write_text(WRONG)

    def run_command(*words, **settings):
        command = [sys.executable, "-m", "stridewise", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **settings)

    return run_command


def test_a_finding_exits_with_1(run):
    right, wrong = run("audit", "right.py"), run("audit", "-", input=WRONG)
    assert right.returncode == 0 and "3 proved, 0 refuted, 0 unknown" in right.stdout
    assert "not which one was meant" in right.stdout
    assert wrong.returncode == 1 and re.match(r"<stdin>:\d+: error\[out_of_bounds\]: buf0", wrong.stdout)
    assert "[25088, 6272, 104, 1]" in wrong.stdout and "24960, 6240, 104, 1]" in wrong.stdout


def test_json_adds_the_files_up(run):
    report = json.loads(run("--json", "audit", "right.py", "wrong.py").stdout)
    assert not report["ok"] and report["accesses"] == {"proved": 5, "refuted": 1, "unknown": 0}
    (finding,) = report["findings"]
    assert finding.keys() >= {"kernel", "line", "kind", "buffer", "witness"} and finding["file"] == "wrong.py"


def test_a_bad_file_does_not_hide_the_others(run, tmp_path):
    (tmp_path / "short.py").write_text(RIGHT[: len(RIGHT) // 2])
    done = run("audit", "short.py", "wrong.py")
    assert done.returncode == 1 and "out_of_bounds" in done.stdout
    assert re.match(r"short.py:\d+:\d+: error\[parse\]: .*cut short", done.stderr)
    report = json.loads(run("audit", "short.py", "right.py", "--json").stdout)
    assert not report["ok"] and report["error"]["code"] == "parse" and report["accesses"]["proved"] == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "OUTPUT_CODE"),
        (["missing.py"], "cannot read missing.py"),
        (["right.py", "--dim", "s0"], "a name and a size"),
        (["right.py", "--dim", "s0=4"], "no size `s0`"),
        (["right.py", "--dims"], "--dims"),
    ],
)
def test_wrong_usage_exits_with_2(run, words, message):
    done = run("audit", *words)
    assert done.returncode == 2 and message in done.stderr and not done.stdout
    assert json.loads(run("audit", "--json", *words).stdout)["error"]["code"] == "usage"


def test_a_file_reads_the_same_however_it_was_saved(run, tmp_path):
    (tmp_path / "windows.py").write_bytes(WRONG.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "packed.py.gz").write_bytes(gzip.compress(WRONG.encode()))
    for name in "windows.py", "packed.py.gz":
        assert run("audit", name).stdout.replace(name, "wrong.py") == run("audit", "wrong.py").stdout


def test_nothing_is_executed_and_pytorch_is_not_imported(tmp_path):
    (tmp_path / "code.py").write_text(RIGHT.replace("args.clear()", "open('ran', 'w')") + "open('ran', 'w')\n")
    script = "import sys; from stridewise.audit import audit; assert audit('code.py').ok and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text", ["", "print('hello')\n", "def call(args):\n    return args\n", "\0", "(" * 9999])
def test_other_files_are_refused(text):
    with pytest.raises(stridewise.Error) as raised:
        audited(text)
    assert raised.value.code == "parse"


def test_a_file_cut_anywhere_is_refused():
    for length in range(0, RIGHT.index("return ()"), 7):
        with pytest.raises(stridewise.Error, match="cut short|not an output_code"):
            audited(RIGHT[:length])


def test_another_version_gives_unknowns():
    report = audited(WRONG.replace("grid_type", "other").replace("stream=0", "grid=grid(8), stream=0"))
    assert report.accesses == {"proved": 0, "refuted": 0, "unknown": 3} and "version" in report.unknowns[0].reason


def test_damaged_files_give_a_report_or_an_error():
    reports = 0
    for seed in range(400):
        random = Random(seed)
        words = re.split(r"(\w+)", Program(random).text())
        for _ in range(random.randint(1, 3)):
            odd = ["None", "0", "-1", "1.5", "()", "'x'", "2**70", "[]", "True", "lambda: 0"]
            words[random.randrange(1, len(words), 2)] = random.choice(random.choice([words[1::2], odd]))
        try:
            reports += bool(str(audited("".join(words))))
        except stridewise.Error as error:
            assert error.code == "parse"
    assert reports > 280
