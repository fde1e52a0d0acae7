"""What users run on their audio."""
