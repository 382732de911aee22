"""Training on complete fields."""

from turbjax.data.augment import Augmentation
from turbjax.training.diffusion import Objective, train_diffusion
from turbjax.training.gan import Adversarial, train_gan
from turbjax.training.models import initial_model
from turbjax.training.optimiser import Budget, Settings

__all__ = [
    "Adversarial",
    "Augmentation",
    "Budget",
    "Objective",
    "Settings",
    "train_diffusion",
    "train_gan",
    "initial_model",
]
