"""Ways to fill a gap. Each ends as a `Reconstructor`, which is all that evaluation knows of it."""

from turbjax.methods.catalogue import METHODS, Job, Method, estimate, find, on_model, shuffled
from turbjax.methods.diffusion import Palette, RePaint, Unconditional
from turbjax.methods.distillation import distil
from turbjax.methods.kriging import Gaussian, kriging, kriging_member
from turbjax.methods.pod import extended_pod, gappy_pod
from turbjax.methods.sampling import reconstructor

__all__ = [
    "METHODS",
    "Gaussian",
    "Job",
    "Method",
    "Palette",
    "RePaint",
    "Unconditional",
    "distil",
    "estimate",
    "extended_pod",
    "find",
    "gappy_pod",
    "kriging",
    "kriging_member",
    "on_model",
    "reconstructor",
    "shuffled",
]
