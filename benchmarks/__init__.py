"""Speed and memory, as ratios within one run. Run `make bench`."""
