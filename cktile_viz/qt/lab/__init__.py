"""The GPU lab: placement, bandwidth and the kernel, in a window beside the main one."""
