"""A farm's recordings as a data set: gathered, labelled by the float, and open to a person's corrections."""
