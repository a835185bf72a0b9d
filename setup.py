"""Builds the extension modules: the kernels once per instruction set and precision."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("src/simfuse/engine/kernels")
GENERATED = Path("build/generated")

PLATFORM = sysconfig.get_platform()
# What macOS builds for may be another architecture than its own, or two.
ARCHITECTURES = os.environ.get("ARCHFLAGS", "") * PLATFORM.startswith("macosx") or PLATFORM

# These follow the user's CFLAGS, and so undo those that would change a value. Without
# contraction the compiler fuses no multiply-add of its own, so a formula gives the same bits
# wherever it is inlined.
FLAGS = ["-O3", "-g0", "-fno-fast-math", "-ffp-contract=off", "-fno-math-errno", "-fno-wrapv"]
FLAGS += ["-Wno-sign-compare", "-Wno-unused-function"]  # of Cython's own code
# Or the linker would add code that flushes tiny numbers to 0, in the whole process.
LINK_FLAGS = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations"]
AVX2 = ["-mavx2", "-mfma"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
# A module's vectors must have the width that its name says, even under -march=native.
X86 = {"baseline": ["-mno-avx"], "avx2": [*AVX2, "-mno-avx512f"], "avx512": AVX512}


def instruction_sets() -> dict[str, list[str]]:
    if not any(name in ARCHITECTURES for name in ("x86_64", "amd64", "universal2")):
        return {"baseline": []}
    if not PLATFORM.startswith("macosx"):
        return X86
    return {
        isa: [word for flag in flags for word in ("-Xarch_x86_64", flag)]
        for isa, flags in X86.items()
    }


class BuildWithZig(build_ext):
    """MSVC lacks vector extensions. Zig is Clang with Windows' headers, and comes from PyPI."""

    def build_extension(self, extension: Extension) -> None:
        machine = "aarch64" if PLATFORM.endswith("arm64") else "x86_64"
        version = sysconfig.get_config_var("py_version_nodot")
        built = Path(self.get_ext_fullpath(extension.name))
        side_files = Path(self.build_temp, f"{extension.name}.lib")
        for file in (built, side_files):
            file.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            [
                *(sys.executable, "-m", "ziglang", "cc", "-target", f"{machine}-windows-gnu"),
                *("-shared", "-s", "-DMS_WIN64=", *extension.extra_compile_args),
                *(f"-D{name}={value}" for name, value in extension.define_macros),
                *(f"-I{folder}" for folder in (*extension.include_dirs, *self.include_dirs)),
                *(*extension.sources, Path(sys.base_prefix, "libs", f"python{version}.lib")),
                *(f"-Wl,--out-implib,{side_files}", "-o", built),
            ],
            check=True,
        )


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
        extra_link_args=LINK_FLAGS,
    )


def plain_module(source: Path) -> Extension:
    name = ".".join(source.relative_to("src").with_suffix("").parts)
    return Extension(
        name,
        [str(source)],
        [str(KERNELS)],
        extra_compile_args=FLAGS + instruction_sets()["baseline"],
        extra_link_args=LINK_FLAGS,
    )


modules = [
    kernel_module(isa, flags, bits)
    for isa, flags in instruction_sets().items()
    for bits in (64, 32)
] + [plain_module(source) for source in sorted(Path("src").rglob("*.pyx"))]

# A package index has no base for the README's relative links, so only their words stay.
readme = re.sub(r"\[([^]]+)]\((?!https?:)[^)]+\)", r"\1", Path("README.md").read_text("utf-8"))

setup(
    long_description=readme,
    long_description_content_type="text/markdown",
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
    cmdclass={"build_ext": BuildWithZig} if sys.platform == "win32" else {},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
