"""What pyproject.toml cannot say: the compiled kernels, and two folders shipped inside `mlf`."""

from pathlib import Path

from setuptools import Extension, find_packages, setup

SHIPPED = {"mlf.shipped_configs": "configs", "mlf.shipped_data": "data"}

setup(
    packages=[*find_packages(include=["mlf", "mlf.*"]), *SHIPPED],
    package_dir={"mlf": "mlf", **SHIPPED},
    package_data={
        "": ["*.yaml", "*.xz", "*.txt", "*.csv", "*.md", "*.j2", "*.css", "*.js", "py.typed"]
    },
    include_package_data=False,
    ext_modules=[
        Extension(
            "mlf.native._kernels",
            sources=sorted(str(path) for path in Path("mlf/native").glob("*.cpp")),
            depends=sorted(str(path) for path in Path("mlf/native").glob("*.h")),
            # Without fused multiply-adds, every instruction set gives the same bits.
            extra_compile_args=["-std=c++17", "-O3", "-g0", "-ffp-contract=off", "-Wno-psabi"],
            language="c++",
        )
    ],
)
