"""Complete fields to train and test on."""
