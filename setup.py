"""Builds the extension modules: the kernels once per instruction set and precision."""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("src/simfuse/engine/kernels")
GENERATED = Path("build/generated")

# Without contraction the compiler fuses no multiply-add of its own, so a formula gives
# the same bits wherever it is inlined.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
FLAGS += ["-Wno-sign-compare", "-Wno-unused-function"]  # of Cython's own code
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]


def instruction_sets() -> dict[str, list[str]]:
    if sysconfig.get_platform().endswith("x86_64"):
        return {"baseline": [], "avx2": AVX2, "avx512": AVX512}
    return {"baseline": []}


def kernel_module(isa: str, flags: list[str], bits: int) -> Extension:
    # Cython names a module after its source file, so each gets a short source.
    source = GENERATED / f"{isa}_float{bits}.pyx"
    parts = [
        "kernels.pxi",
        *sorted(f"sinks/{path.name}" for path in KERNELS.glob("sinks/*.pxi")),
    ]
    text = "".join(f'include "{part}"\n' for part in parts)
    if not source.exists() or source.read_text() != text:
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
    return Extension(
        f"simfuse.engine.kernels.{source.stem}",
        [str(source)],
        include_dirs=[str(KERNELS)],
        depends=list(map(str, KERNELS.glob("*.h"))),
        define_macros=[("SIMFUSE_SINGLE", str(int(bits == 32)))],
        extra_compile_args=FLAGS + flags,
    )


def plain_module(source: Path) -> Extension:
    name = ".".join(source.relative_to("src").with_suffix("").parts)
    return Extension(name, [str(source)], [str(KERNELS)], extra_compile_args=FLAGS)


modules = [
    kernel_module(isa, flags, bits)
    for isa, flags in instruction_sets().items()
    for bits in (64, 32)
] + [plain_module(source) for source in sorted(Path("src").rglob("*.pyx"))]

setup(
    ext_modules=cythonize(
        modules,
        build_dir="build/c",
        include_path=["src", str(KERNELS)],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "cpow": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
