"""The native methods, one algorithm a file. Internal: call the problem functions."""
