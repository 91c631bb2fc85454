"""What the page looks back over: a tank's timeline, and its trends."""
