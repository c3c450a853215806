"""The gallery and the icons that ship with cktile-viz."""
