"""The command line and the window of cktile-viz."""
