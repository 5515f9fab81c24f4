"""The schedulers of `daemon` and `serve`, and their notifications."""
