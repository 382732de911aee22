from turbjax.diffusion.denoisers import *
from turbjax.diffusion.losses import *
from turbjax.diffusion.schedules import *
