"""One config for each method. `--config=configs/<method>.py:<gap>` picks the gap."""
