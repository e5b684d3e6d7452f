"""Where the data depart from the model, measured before sampling so that the result can allow for it."""
