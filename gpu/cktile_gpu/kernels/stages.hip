{% import "constants.jinja" as constants %}
// ---- The stages of this path, and the order in which the block takes them.
{% for stage in stages %}

struct Stage{{ loop.index0 }} {
{% for name, tables in stage.encodings.items() %}
{{ constants.encoding(name, tables) }}
{% endfor %}
{% if stage.tensor %}
{{ constants.descriptor("Tensor", stage.tensor, stage.linear) }}
    static CONSTEXPR Index origin() { return { { {{- stage.origin | join(", ") -}} } }; }
{% endif %}
{% if stage.buffer %}
{{ constants.descriptor("Buffer", stage.buffer) }}
{% endif %}
    static constexpr int kNumber = {{ loop.index0 }};
{% for name, number in stage.numbers.items() %}
    static constexpr int k{{ name }} = {{ number }};
{% endfor %}
    static constexpr Offset kBase = {{ stage.base }};
{% for name, is_set in stage.flags.items() %}
    static constexpr bool k{{ name }} = {{ is_set | tojson }};
{% endfor %}
    {{ constants.table("int", "area", stage.area) }}
    {{ constants.table("int", "axis", stage.axes) }}
{% set before = "Stage" ~ (loop.index0 - 1) %}
    static constexpr Offset kFirstCell = {{ 0 if loop.first else "cell_of<%s>(count_windows<%s>(), 0, 0)" % (before, before) }};
};
{% endfor %}

extern "C" __global__ void __launch_bounds__({{ threads }})
follow_path(const Cell* from, Cell* to, Offset* places, Offset lds_bytes, const Memory* tensors, int* is_real, unsigned char* staging) {
    const Block block = {from, to, places, {reinterpret_cast<unsigned char*>(lds_memory), 0, lds_bytes}, is_real, staging};
    in_phases(
{% for action, numbers in steps %}
{% if loop.first %}
        [&] { for (Offset byte = threadIdx.x; byte < lds_bytes; byte += blockDim.x) block.lds.data[byte] = 0; },
{% endif %}
        [&] { {{ action }}<Stage{{ numbers | join(", Stage") }}>(block{{ ", tensors[%d]" % numbers[0] if action.startswith("global") else "" }}); }{{ "" if loop.last else "," }}
{% endfor %}
    );
}
