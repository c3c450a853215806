{% import "constants.jinja" as constants %}
// ---- The layout, and the tensor that its window lies on.

{{ constants.encoding("Layout", layout) }}

{{ constants.descriptor("Tensor", tensor, linear) }}

using GlobalWindow = Window<Layout, Tensor, {{ alignment }}, kUsesBuffers>;
constexpr int kThreads = GlobalWindow::kThreads, kRegisters = GlobalWindow::kRegisters;

CONSTEXPR Index window_origin() { return { { {{- origin | join(", ") -}} } }; }
