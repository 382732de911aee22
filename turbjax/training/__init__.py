"""Training on complete fields."""

from turbjax.data.augment import Augmentation
from turbjax.training.diffusion import Objective, train_diffusion
from turbjax.training.models import untrained
from turbjax.training.optimiser import Budget, Settings

__all__ = ["Augmentation", "Budget", "Objective", "Settings", "train_diffusion", "untrained"]
