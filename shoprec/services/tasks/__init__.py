"""The jobs that the dashboard starts. Each runs in a child process, and outlives the request that started it."""
