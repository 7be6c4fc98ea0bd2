"""Reading the limits, and acting on them."""
