"""The cvxpy formulations. Internal, and imported on first use: cvxpy takes seconds to load."""
