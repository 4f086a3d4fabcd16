"""The NEON kernel, which an x86 build leaves out, built for ARM and run under QEMU."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_neon_agrees_with_the_portable_kernel(tmp_path):
    program = tmp_path / "text_kernels"
    flags = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-static", "-I."]
    sources = ["base/text_kernels.c", "tests/cross/text_kernels.c"]
    subprocess.run(["aarch64-linux-gnu-gcc", *flags, *sources, "-o", program], cwd=ROOT, check=True)
    assert subprocess.check_output(["qemu-aarch64", program], text=True) == "neon agrees\n"
