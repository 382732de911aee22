from pathlib import Path

from setuptools import find_packages, setup

setup(
    name="turbjax",
    version="0.2.0",
    description="Fill gaps in turbulent flow fields with diffusion models",
    long_description=Path(__file__).with_name("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["turbjax", "turbjax.*"]),
    package_data={"turbjax": ["py.typed", "assets/*.npz", "assets/models/*/*.npz"]},
    entry_points={"console_scripts": ["turbjax = turbjax.cli:main"]},
    install_requires=[
        "absl-py>=2.1",
        "array-record>=0.8; sys_platform != 'win32'",
        "filelock>=3.15",
        "flax>=0.12.8",
        "h5py>=3.11",
        "importlib-resources>=6.4",  # tensorflow-datasets imports it without declaring it.
        "jax>=0.10.2",
        "matplotlib>=3.9",
        "ml-collections>=1.1",
        "netCDF4>=1.7.2",
        "numpy>=2",
        "optax>=0.2.9",
        "orbax-checkpoint>=0.12.13",
        "pandas>=2.2.2",
        "psutil>=6",
        "scipy>=1.14",
        "tensorboardX>=2.6.4",
        "tensorflow-datasets>=4.9.10",
        "tqdm>=4.66",
        "xarray>=2025.1.1",
    ],
    extras_require={
        "cuda": ["jax[cuda12]"],
        "dev": ["mypy", "pytest", "pytest-xdist", "ruff"],
        "peers": ["diffusers", "exponax", "scikit-image", "torch"],
    },
)
