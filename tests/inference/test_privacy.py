import os
import subprocess
import sys


def test_running_a_model_starts_none_of_onnx_runtimes_reporting(tmp_path):
    """Its reporting begins by storing an identifier for the machine."""
    unset = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    program = "from feedctl.inference.session import load_model; load_model('ration')"
    subprocess.run([sys.executable, "-c", program], env=unset | {"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []
