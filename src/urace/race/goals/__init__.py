"""What a race is for: which claims matter, how they share δ, who leaves, and when it ends."""
