import os
import socket
import subprocess
import sys
from pathlib import Path


def test_two_ranks_train_to_eagers_weights_under_ddp_and_fsdp2(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    cache = tmp_path / "cache"
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    variables = {"GLOO_SOCKET_IFNAME": "lo", "STRIDEWISE_CACHE_DIR": str(cache), "OMP_NUM_THREADS": "1"}
    script = Path(__file__).with_name("train_ranks.py")
    subprocess.run([*torchrun, f"--master-port={port}", script], env=os.environ | variables, check=True, timeout=240)
    assert any(path.is_file() for path in cache.rglob("*")), "the ranks share one kernel cache"
