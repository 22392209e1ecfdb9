import subprocess
import sys


def test_uncertainty_without_torch_names_the_extra():
    program = "import sys; sys.modules['torch'] = None; import logicxai_neural.networks.uncertainty"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert "pip install 'logicxai[neural]'" in run.stderr.splitlines()[-1]
