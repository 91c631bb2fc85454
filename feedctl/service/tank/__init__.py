"""One tank's control loop, and the parts that it runs."""
