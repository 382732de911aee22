"""Programs that run the configs. They are not installed."""
