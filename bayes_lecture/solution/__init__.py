"""What users hold, and the questions that they ask of it."""
