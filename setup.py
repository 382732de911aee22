from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="turbjax",
    version="0.1.0",
    description="Fill gaps in turbulent flow fields with diffusion models",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=find_packages(include=["turbjax", "turbjax.*"]),
    package_data={"turbjax": ["py.typed", "assets/*.npz", "assets/models/*/*.npz"]},
    entry_points={"console_scripts": ["turbjax = turbjax.cli:main"]},
    install_requires=[
        "absl-py",
        "array-record; sys_platform != 'win32'",
        "filelock",
        "flax",
        "h5py",
        "importlib-resources",  # tensorflow-datasets imports it without declaring it.
        "jax>=0.10.2",
        "matplotlib",
        "ml-collections",
        "netCDF4",
        "numpy>=2",
        "optax>=0.2.9",
        "orbax-checkpoint",
        "pandas",
        "psutil",
        "scipy",
        "tensorboardX",
        "tensorflow-datasets",
        "tqdm",
        "xarray",
    ],
    extras_require={
        "dev": ["mypy", "pytest", "pytest-xdist", "ruff"],
        "peers": ["diffusers", "exponax", "scikit-image", "torch"],
    },
)
