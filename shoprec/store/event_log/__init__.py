"""Live events and webhook deliveries, in a separate SQLite file, so that no write waits for a run or an import."""
