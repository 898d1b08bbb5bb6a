"""What pyproject.toml cannot say: the compiled kernels, and two folders shipped inside `mlf`."""

from pathlib import Path

import nanobind
from setuptools import Extension, find_packages, setup

NANOBIND = Path(nanobind.source_dir())
SHIPPED = {"mlf.shipped_configs": "configs", "mlf.shipped_data": "data"}

setup(
    packages=[*find_packages(include=["mlf", "mlf.*"]), *SHIPPED],
    package_dir={"mlf": "mlf", **SHIPPED},
    package_data={
        "": ["*.yaml", "*.xz", "*.txt", "*.csv", "*.md", "*.j2", "*.css", "*.js", "py.typed"],
        "mlf.native": ["*.pyi"],
    },
    include_package_data=False,
    ext_modules=[
        Extension(
            "mlf.native._kernels",
            sources=sorted(str(path) for path in Path("mlf/native").glob("*.cpp")),
            depends=sorted(str(path) for path in Path("mlf/native").glob("*.h")),
            include_dirs=[
                nanobind.include_dir(),
                str(NANOBIND),
                str(NANOBIND.parent / "ext/robin_map/include"),
            ],
            # Without fused multiply-adds, every instruction set gives the same bits.
            extra_compile_args=[
                "-std=c++17",
                "-O3",
                "-g0",
                "-ffp-contract=off",
                "-fno-math-errno",
                "-fno-trapping-math",
                "-Wno-psabi",
                "-fvisibility=hidden",
                "-fno-strict-aliasing",
            ],
            language="c++",
        )
    ],
)
