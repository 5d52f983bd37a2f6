"""What a model's formula shows about a density before it is integrated."""
