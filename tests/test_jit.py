import resource
import subprocess
import sys

KERNELS = """
import sys
import numpy as np
from lava_fvc.jit import kernel

@kernel
def doubled(values):
    return (values + values)[: int(values.max()) + 1]

print(doubled(np.arange(3)), sum(doubled.stats.cache_hits.values()), "scipy.linalg" in sys.modules)
print(doubled(np.ones(1, sys.argv[1])).dtype)
"""


def test_a_cached_kernel_loads_without_the_compiler_and_can_still_be_compiled_for_other_types(tmp_path):
    (script := tmp_path / "kernels.py").write_text(KERNELS)
    first, second = (
        subprocess.check_output([sys.executable, script, kind], text=True) for kind in ("int64", "float32")
    )
    assert first.splitlines() == ["[0 2 4] 0 True", "int64"]
    assert second.splitlines() == ["[0 2 4] 1 False", "float32"]


def test_a_full_disk_neither_stops_a_kernel_nor_brings_back_its_earlier_code(tmp_path):
    def run(**options):
        return subprocess.check_output([sys.executable, "-B", script, "int64"], text=True, **options)

    def room_for_the_index_alone():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    (script := tmp_path / "kernels.py").write_text(KERNELS)
    assert run().startswith("[0 2 4]")
    script.write_text(KERNELS.replace("values + values", "values + values + values"))
    assert run(preexec_fn=room_for_the_index_alone).startswith("[0 3 6]")
    assert run().startswith("[0 3 6]")


def test_a_kernel_from_the_cache_can_be_built_into_a_new_one(tmp_path):
    (script := tmp_path / "kernels.py").write_text(KERNELS)
    subprocess.check_output([sys.executable, script, "int64"])
    caller = "from kernels import *; print(kernel(lambda values: doubled(values) + 1)(np.arange(3)))"
    lines = subprocess.check_output([sys.executable, "-c", caller, "int64"], text=True, cwd=tmp_path).splitlines()
    assert lines == ["[0 2 4] 1 False", "int64", "[1 3 5]"]
