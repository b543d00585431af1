"""What the nodes say to each other, in plain Python."""
