"""The middle of the window: one or two views, and the controls that they share."""
