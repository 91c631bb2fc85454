"""A tank's camera and microphone, and the two models that run on them in a process of their own."""
