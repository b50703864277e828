"""What a face shows beside its expression, one signal in each file. None enters the score."""
