"""What a model's graph shows about rows and groups that it has not seen yet."""
