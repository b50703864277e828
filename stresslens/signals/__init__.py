"""What a face shows beside expression. None of it enters the headline score."""
