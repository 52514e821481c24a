"""The methods, one algorithm a file. They propose points, and never judge them."""
