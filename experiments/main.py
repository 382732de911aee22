from pathlib import Path
from absl import app, flags
from ml_collections import config_flags
from turbjax import parallel
from turbjax.data.sets import open_data
from experiments import train
CONFIG = config_flags.DEFINE_config_file("config")
MODE = flags.DEFINE_string("mode", "", "")
WORKDIR = flags.DEFINE_string("workdir", "", "")
def main(_):
    from absl import logging; logging.set_verbosity(logging.WARNING)
    parallel.one_device_per_core()
    train.run(CONFIG.value, open_data(CONFIG.value.data.path), Path(WORKDIR.value))
app.run(main)
