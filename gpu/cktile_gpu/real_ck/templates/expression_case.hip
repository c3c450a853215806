{#- In a device function, since policies are often device code. __typeof__ takes a type or a
    value. The expression stays on line 1, which is then the line of its errors. -#}
__device__ constexpr auto cktile_viz_expression_{{ n }}() { return {% if by_value -%}
    cktile_viz::of_value(({{ expression }}
    ));
{%- else -%}
    cktile_viz::of_type<__typeof__({{ expression }}
    )>();
{%- endif %}
}

extern "C" __device__ __attribute__((used)) constexpr auto cktile_viz_value_{{ n }} =
    cktile_viz_expression_{{ n }}();
