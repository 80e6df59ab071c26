"""Soak test: fails if the controller leaks memory or file descriptors during node churn and rollouts."""
